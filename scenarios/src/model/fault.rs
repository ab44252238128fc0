use std::fmt;

use lbsim_fakecloud::faults::{self, Trigger};
pub use lbsim_fakecloud::faults::{Api, Distortion, Effect, WatchEffect};
use lbsim_fakecloud::model::names;
use serde::{Deserialize, Serialize};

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

    /// As the fault layer of its process takes it.
    pub fn for_link(&self) -> faults::Fault {
        let (api, trigger) = match self.kind.clone() {
            FaultKind::Request { api, request, effect } => {
                (api, Trigger::Request { pattern: request.unwrap_or_default(), effect })
            }
            FaultKind::Watch { resource, effect } => (Api::Kubernetes, Trigger::Watch { resource, effect }),
        };
        let times = if let Times::Count(count) = self.times { Some(count.into()) } else { None };
        faults::Fault { api, trigger, skip: self.skip.into(), times, chance: self.chance }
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Process {
    Controller,
    Companion(#[serde(deserialize_with = "names::intern")] names::Name),
}

impl Process {
    pub fn name(self) -> &'static str {
        match self {
            Self::Controller => "controller",
            Self::Companion(name) => name,
        }
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Times {
    /// At least 1.
    Count(u32),
    Always,
}
