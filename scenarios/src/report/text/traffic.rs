//! What each port lost, in words and as JSON.

use serde_json::{Value, json};

use crate::runner::PortLoss;

pub fn line(PortLoss { service, port, loss }: &PortLoss) -> String {
    let [down, degraded] = [loss.down, loss.degraded].map(|time| time.as_secs_f64());
    format!("{service} port {port}: {down:.1}s down, {degraded:.1}s degraded")
}

pub fn json(PortLoss { service, port, loss }: &PortLoss) -> Value {
    json!({
        "service": service.to_string(), "port": port.number, "protocol": port.protocol,
        "down_seconds": loss.down.as_secs_f64(), "degraded_seconds": loss.degraded.as_secs_f64(),
    })
}

/// Raises each figure of `worst` to that of `more`, for the runs of one scenario.
pub fn keep_worst(worst: &mut Vec<PortLoss>, more: &[PortLoss]) {
    for new in more {
        match worst.iter_mut().find(|own| (&own.service, own.port) == (&new.service, new.port)) {
            Some(PortLoss { loss, .. }) => {
                (loss.down, loss.degraded) =
                    (loss.down.max(new.loss.down), loss.degraded.max(new.loss.degraded))
            }
            None => worst.push(new.clone()),
        }
    }
}
