//! Changes that a provider makes by itself, some time after a request.

use std::sync::Weak;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

/// The effects that wait for a state `S`, which holds this.
pub struct Pending<S> {
    count: usize,
    state: Weak<Mutex<S>>,
}

impl<S> Pending<S> {
    pub fn new(state: Weak<Mutex<S>>) -> Self {
        Self { count: 0, state }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}

pub trait Later: Sized + Send + 'static {
    fn pending(&mut self) -> &mut Pending<Self>;

    /// Runs `effect` once `delay` has passed, or now if it is zero.
    fn after(&mut self, delay: Duration, effect: impl FnOnce(&mut Self) + Send + 'static) {
        if delay.is_zero() {
            return effect(self);
        }
        self.pending().count += 1;
        let (state, due) = (self.pending().state.clone(), from_now(delay));
        tokio::spawn(async move {
            sleep_until(due).await;
            if let Some(state) = state.upgrade() {
                let mut state = state.lock();
                state.pending().count -= 1;
                effect(&mut state);
            }
        });
    }
}

/// The moment after `delay`, which is capped so that no setting can overflow the clock.
pub fn from_now(delay: Duration) -> Instant {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    Instant::now() + delay.min(YEAR)
}
