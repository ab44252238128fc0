//! What a drill came to.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Drill;
use crate::checks::traffic::Loss;
use crate::cluster::pods::Cause;
use crate::model::Health;
use crate::runner::{PortLoss, Stretch};

#[derive(Clone)]
pub struct Findings {
    pub drill: Drill,
    /// What was done, in a few words.
    pub played: String,
    pub ports: Vec<PortFinding>,
    /// Why it could not be played to its end.
    pub stuck: Option<String>,
    /// What it leaves out.
    pub notes: Vec<String>,
}

#[derive(Clone)]
pub struct PortFinding {
    pub measured: PortLoss,
    pub recovers: bool,
    /// The costliest first.
    pub reasons: Vec<Reason>,
}

#[derive(Clone)]
pub struct Reason {
    pub loss: Loss,
    pub why: String,
    pub advice: String,
}

/// What one cause has cost a port.
#[derive(Clone, Copy, Default)]
pub struct Toll {
    pub loss: Loss,
    /// The longest that it went on for.
    pub longest: Duration,
}

pub fn tolls(stretches: &[Stretch], end: Duration) -> BTreeMap<Cause, Toll> {
    let (mut tolls, mut lasted) = (BTreeMap::<_, Toll>::new(), Duration::ZERO);
    let ends = stretches.iter().skip(1).map(|next| next.since).chain([end]);
    let mut outage = None;
    for (Stretch { since, health, cause }, until) in stretches.iter().zip(ends) {
        // After a time without pods, health checks take a while to pass again. That belongs to the same outage.
        let is_lack = matches!(cause, Some(Cause::NoPod | Cause::Unschedulable(_)));
        outage = if is_lack { cause.as_ref() } else { outage.filter(|_| *health != Health::Up) };
        let length = until.saturating_sub(*since);
        lasted = if *health == Health::Up { Duration::ZERO } else { lasted + length };
        if *health != Health::Up && !length.is_zero() {
            let toll = tolls.entry(outage.or(cause.as_ref()).cloned().unwrap_or(Cause::NoPod)).or_default();
            *(if *health == Health::Down { &mut toll.loss.down } else { &mut toll.loss.degraded }) += length;
            toll.longest = toll.longest.max(lasted);
        }
    }
    tolls
}
