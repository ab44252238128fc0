//! Values drawn from proptest strategies, one at a time, as what may come next depends on what came before.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::model::seeds::derive;

pub struct Rng(TestRunner);

impl Rng {
    pub fn new(seed: u64) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&derive(seed, "generate").to_le_bytes());
        let config = Config { failure_persistence: None, ..Config::default() };
        Self(TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &key)))
    }

    fn draw<S: Strategy<Value: Default>>(&mut self, strategy: S) -> S::Value {
        // Only a strategy that filters can fail, and none here does.
        strategy.new_tree(&mut self.0).map(|tree| tree.current()).unwrap_or_default()
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.draw(proptest::bool::weighted(probability))
    }

    pub fn between(&mut self, least: usize, most: usize) -> usize {
        self.draw(least..=most)
    }

    /// Repeat a choice to make it likelier.
    pub fn pick<T: Clone, const N: usize>(&mut self, choices: [T; N]) -> T {
        const { assert!(N > 0) };
        choices[self.draw(0..N)].clone()
    }

    pub fn any<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        let last = choices.len().checked_sub(1)?;
        Some(choices[self.between(0, last)].clone())
    }

    /// From one to `most` of the choices, in their order.
    pub fn some<T: Clone>(&mut self, choices: &[T], most: usize) -> Vec<T> {
        let sizes = choices.len().min(1)..=choices.len().min(most);
        let indices = self.draw(proptest::sample::subsequence(Vec::from_iter(0..choices.len()), sizes));
        indices.into_iter().map(|index| choices[index].clone()).collect()
    }
}
