//! Traffic as a quantity: for how long a port was down, and for how long degraded.

use std::time::Duration;

use crate::model::Health;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Loss {
    pub down: Duration,
    pub degraded: Duration,
}

/// It runs from when the port first serves, and pauses while the port is not wanted.
#[derive(Default)]
pub struct Meter {
    running: Option<(Health, Duration)>,
    loss: Loss,
}

impl Meter {
    /// `None` pauses it. Returns what it showed until now.
    pub fn record(&mut self, health: Option<Health>, now: Duration) -> Option<Health> {
        let before = self.health();
        self.loss = self.loss(now);
        self.running =
            health.filter(|health| before.is_some() || *health != Health::Down).map(|it| (it, now));
        before
    }

    pub fn health(&self) -> Option<Health> {
        self.running.map(|(health, _)| health)
    }

    pub fn loss(&self, now: Duration) -> Loss {
        let Loss { down, degraded } = self.loss;
        match self.running {
            Some((Health::Down, since)) => Loss { down: down + now.saturating_sub(since), degraded },
            Some((Health::Degraded, since)) => Loss { down, degraded: degraded + now.saturating_sub(since) },
            _ => self.loss,
        }
    }
}
