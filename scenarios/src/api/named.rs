//! The parts of the API that bear the name of a provider or of the companion.

use super::{BoxError, Context, Exploration, Simulation};
use crate::model::ProviderName;
use crate::runner::Setup;

impl Exploration {
    /// Scenarios for cloudscale, on every topic.
    pub fn cloudscale() -> Self {
        Self::of(ProviderName("cloudscale"))
    }

    /// Scenarios for Equinix Metal, in every mode and on every topic.
    pub fn equinix() -> Self {
        Self::of(ProviderName("equinix"))
    }

    /// Scenarios for PaperLB, on every topic.
    pub fn paperlb() -> Self {
        Self::of(ProviderName("paperlb"))
    }

    /// Runs the nodeport updater too, and generates mostly what concerns it.
    #[must_use]
    pub fn with_nodeport(self) -> Self {
        Self { has_companion: true, ..self }
    }
}

impl Simulation {
    /// Simulates your nodeport updater in place of lbsim's, in scenarios that have the key `nodeport`. `start` is
    /// as for [`of`](Self::of), and is given the scenario's `nodeport.args`.
    #[must_use]
    pub fn with_nodeport<F, Running>(self, start: F) -> Self
    where
        F: Fn(Context) -> Running + Send + Sync + 'static,
        Running: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        Self { setup: Setup { companion: Self::of(start).setup.controller, ..self.setup } }
    }
}
