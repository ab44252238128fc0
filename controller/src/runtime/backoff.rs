//! Delays between attempts.

use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::lock::Lock;

const FIRST_DELAY: Duration = Duration::from_millis(250);

/// Exponential delays with seeded jitter.
pub struct Backoff {
    longest: Duration,
    random: Lock<ChaCha8Rng>,
}

impl Backoff {
    pub fn new(seed: u64, longest: Duration) -> Self {
        Self { longest, random: Lock::new(ChaCha8Rng::seed_from_u64(seed)) }
    }

    /// Counts one more failure in a row, and returns how long to wait after it.
    pub fn fail(&self, failures: &mut u32) -> Duration {
        let delay = FIRST_DELAY.saturating_mul(2u32.saturating_pow(*failures)).min(self.longest);
        *failures = failures.saturating_add(1);
        delay / 100 * self.random.lock().random_range(75..=100u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_grow_up_to_the_cap() {
        let backoff = Backoff::new(1, Duration::from_secs(2));
        let mut failures = 0;
        let delays: Vec<_> = (0..100).map(|_| backoff.fail(&mut failures).as_millis()).collect();
        assert!(delays[0] <= 250 && delays[1] > 250);
        assert!(delays[3..].iter().all(|delay| (1500..=2000).contains(delay)));
    }
}
