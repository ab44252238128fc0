//! One seed for each part of a run, so that a draw in one part never shifts the draws in another.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

pub fn derive(seed: u64, purpose: &str) -> u64 {
    let mut key = [0; 32];
    let material = seed.to_le_bytes().into_iter().chain(purpose.bytes());
    key.iter_mut().zip(material).for_each(|(slot, byte)| *slot = byte);
    ChaCha8Rng::from_seed(key).random()
}
