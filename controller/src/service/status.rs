//! Writing a Service's status without racing another program for it.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Failure;

/// Another program may undo a status that it disagrees with as fast as we can write it.
const REPEAT_PAUSE: Duration = Duration::from_secs(5);

/// The last write to one Service's status, as text, which is small.
#[derive(Default)]
pub struct LastStatus(Option<(Box<str>, Instant)>);

impl LastStatus {
    pub fn written(patch: &Value) -> Self {
        Self(Some((patch.to_string().into(), Instant::now())))
    }

    /// The patch that publishes `ingress`, unless that is what somebody has just undone.
    pub fn patch_for(&self, ingress: &[impl Serialize]) -> Result<Value, Failure> {
        let ingress = (!ingress.is_empty()).then_some(ingress);
        let patch = json!({"status": {"loadBalancer": {"ingress": ingress}}});
        match &self.0 {
            Some((last, at)) if at.elapsed() < REPEAT_PAUSE && **last == *patch.to_string() => {
                Err(Failure::TooSoon(*at + REPEAT_PAUSE))
            }
            _ => Ok(patch),
        }
    }
}
