//! How much a drill may lose.

use std::time::Duration;

use super::{Drill, Findings};
use crate::checks::traffic::Loss;
use crate::model::checks::UNINTERRUPTED;
use crate::model::duration::Human;
use crate::model::{Health, Violation};

/// A time, for one drill or for all.
pub type Allowed = (Option<Drill>, Duration);

#[derive(Clone, Default)]
pub struct Budgets {
    pub downtime: Vec<Allowed>,
    pub degraded: Vec<Allowed>,
}

impl Budgets {
    /// By default nothing may be lost, but a crash may degrade a port: no health check notices a dead node at once.
    fn of(&self, drill: Drill) -> Loss {
        let given = |all: &[Allowed]| {
            let last = |wanted| all.iter().rfind(|(own, _)| *own == wanted).map(|(_, time)| *time);
            last(Some(drill)).or(last(None))
        };
        let unavoidable = if drill == Drill::Crash { Duration::MAX } else { Duration::ZERO };
        Loss {
            down: given(&self.downtime).unwrap_or_default(),
            degraded: given(&self.degraded).unwrap_or(unavoidable),
        }
    }

    pub fn judge(&self, Findings { drill, ports, stuck, .. }: &Findings) -> Result<(), Violation> {
        let breach =
            |expected: String, found: String| Err(Violation::new(UNINTERRUPTED, expected, found).of_input());
        if let Some(why) = stuck {
            return breach(format!("the {drill} comes to an end"), why.clone());
        }
        let budget = self.of(*drill);
        for port in ports {
            let (name, loss) =
                (format!("{} port {}", port.measured.service, port.measured.port), port.measured.loss);
            if !port.recovers {
                return breach(
                    format!("{name} recovers from the {drill}"),
                    "it still loses connections when all has settled".into(),
                );
            }
            let kinds = [
                (Health::Down, loss.down, budget.down, "downtime"),
                (Health::Degraded, loss.degraded, budget.degraded, "degraded"),
            ];
            if let Some((health, lost, allowed, flag)) =
                kinds.into_iter().find(|(_, lost, allowed, _)| lost > allowed)
            {
                let found = format!(
                    "{:.1}s, which `--{flag} {drill}={}s` would allow",
                    lost.as_secs_f64(),
                    lost.as_secs_f64().ceil()
                );
                return breach(
                    format!("{name} is {health} for at most {} in a {drill}", Human(allowed)),
                    found,
                );
            }
        }
        Ok(())
    }
}
