use std::time::Duration;

pub use lbsim_fakecloud::faults::Distortion;

use super::RequestPattern;

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub process: Process,
    pub kind: FaultKind,
    /// How many matching requests pass first.
    pub skip: u32,
    pub times: Times,
    /// In (0, 1].
    pub chance: Option<f64>,
    pub optional: bool,
}

impl Fault {
    /// Strikes the controller once, at the first opportunity.
    pub fn once(kind: FaultKind) -> Self {
        Self {
            process: Process::Controller,
            kind,
            skip: 0,
            times: Times::Count(1),
            chance: None,
            optional: false,
        }
    }

    /// Whether the scenario fails if this fault never fires.
    pub fn must_fire(&self) -> bool {
        self.chance.is_none() && !self.optional
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum FaultKind {
    /// Without a `request`, every request to the API matches.
    Request { api: Api, request: Option<RequestPattern>, effect: Effect },
    /// `resource` is the plural in a Kubernetes path, such as `services`.
    Watch { resource: String, effect: WatchEffect },
}

keywords! {
    Api { Cloud = "cloud", Kubernetes = "kubernetes" }
}

keywords! {
    Process { Controller = "controller", Nodeport = "nodeport" }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// In 400..=599.
    Status(u16),
    LoseRequest,
    LoseReply,
    Hang,
    Garble,
    Delay(Duration),
    Late(Duration),
    CrashBefore,
    CrashAfter,
    Html404,
    RateLimit(Duration),
    Distort(Distortion),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchEffect {
    Lag(Duration),
    Drop,
    Expire,
    Silent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Times {
    /// At least 1.
    Count(u32),
    Always,
}
