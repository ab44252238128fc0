//! Seeded ids.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use uuid::Uuid;

/// Fakes may be given the same seed. Each draws from a stream of its own name, so their ids differ.
pub fn stream(seed: u64, name: &[u8; 8]) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    random.set_stream(u64::from_be_bytes(*name));
    random
}

pub fn random_uuid(random: &mut ChaCha8Rng) -> Uuid {
    uuid::Builder::from_random_bytes(random.random()).into_uuid()
}
