//! What a decision returns: steps as data, and what is to follow them.

use std::fmt::{self, Display};
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Ingress, SYNC_FAILED, Service};
use crate::runtime::events::Event;

/// One write to a provider. Its text is what a dry run prints and a real run logs, and tells it from the others in
/// its plan.
pub trait Action: Display + Send + Sync {
    /// Something that can be asked for by its id.
    type Resource: Display + Send + Sync;

    fn risk(&self) -> Risk;

    /// The text of an earlier action without which this one makes no sense.
    fn prerequisite(&self) -> Option<String> {
        None
    }
}

/// Says which guards an action must pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Risk {
    /// Changes only the controller's memory, so it is neither printed nor logged, and leaves no Event.
    Internal,
    /// Goes ahead whatever became of the steps before it.
    Routine,
    /// Takes away something that earlier actions replace, so it is skipped if one of them was refused.
    Removal,
    /// Is billed, or cannot be undone. The plan ends here unless every earlier step has succeeded and the API server
    /// confirms the Service, or that it is gone.
    Irreversible,
}

#[derive(Debug, PartialEq)]
pub enum Step<A> {
    Act(A),
    /// Sets these annotations of the Service, or with `None` removes them.
    Annotate(Vec<(&'static str, Option<String>)>),
    /// A merge patch for the Service.
    Patch(Value),
    /// Sets the Service's status, unless that is another controller's by now.
    Publish(Vec<Ingress>),
    /// Empties the status, unless an earlier write to the Service has failed. An announcer would fill it again
    /// for as long as the Service asks for the address.
    Withdraw,
    /// The same for an address of ours that is to be released, even if the Service is another controller's by now.
    Reclaim,
}

/// What follows the steps of a plan.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Next {
    /// Nothing is left to do until something changes.
    #[default]
    Done,
    /// Observe and decide again at once: the rest depends on what these steps return.
    Again,
    /// The provider needs time. Come back then.
    Wait(Instant),
    /// The Service cannot be served as it asks, for this reason. Only a change or the next resync brings another try.
    Refuse(String),
}

pub struct Plan<A: Action> {
    pub steps: Vec<Step<A>>,
    pub next: Next,
    pub warnings: Vec<Event>,
    /// What is on record and in no list. No step is taken until the provider has answered 404 for each.
    pub presumed_gone: Vec<A::Resource>,
    /// Whether the plan rests on what other Services do not say. It is then made again from a fresh list of them.
    pub needs_all_services: bool,
    /// The Services that hold something which this one asks for. An edit of one, or its end, brings a new plan.
    pub awaited: Vec<Arc<Service>>,
    /// Whether another program writes the status, so that a release leaves there whatever the steps do.
    pub shares_status: bool,
}

impl<A: Action> Default for Plan<A> {
    fn default() -> Self {
        let (steps, next, warnings, presumed_gone, awaited) = Default::default();
        Self {
            steps,
            next,
            warnings,
            presumed_gone,
            needs_all_services: false,
            awaited,
            shares_status: false,
        }
    }
}

impl<A: Action> Plan<A> {
    pub fn act(&mut self, action: A) {
        self.steps.push(Step::Act(action));
    }

    /// Writes only those that differ.
    pub fn annotate(&mut self, service: &Service, annotations: &[(&'static str, Option<&str>)]) {
        let differing = annotations.iter().filter(|(key, value)| service.metadata.annotation(key) != *value);
        let changes: Vec<_> = differing.map(|(key, value)| (*key, value.map(String::from))).collect();
        self.steps.extend((!changes.is_empty()).then_some(Step::Annotate(changes)));
    }

    /// Writes only a status that differs. An empty one withdraws the address.
    pub fn publish(&mut self, service: &Service, ingress: Vec<Ingress>) {
        self.steps.extend((!service.shows(&ingress)).then_some(Step::Publish(ingress)));
    }

    /// Warns of something that keeps the Service from being served just as it asks.
    pub fn warn(&mut self, message: &str) {
        self.warnings.push(Event::warning(SYNC_FAILED, message));
    }

    pub fn then(self, next: Next) -> Self {
        Self { next, ..self }
    }

    pub fn has(&self, risk: Risk) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Act(action) if action.risk() == risk))
    }

    /// The plan in words, as a dry run prints it.
    pub fn lines(&self) -> Vec<String> {
        let is_shown =
            |step: &&Step<A>| !matches!(step, Step::Act(action) if action.risk() == Risk::Internal);
        let steps = self.steps.iter().filter(is_shown).map(Step::to_string);
        let warnings = self.warnings.iter().map(|warning| format!("warn: {}", warning.message()));
        let next = match &self.next {
            Next::Done => None,
            Next::Again => Some("then plan the rest".into()),
            Next::Wait(_) => Some("then wait, and plan the rest".into()),
            Next::Refuse(why) => Some(format!("refuse: {why}")),
        };
        steps.chain(warnings).chain(next).collect()
    }
}

impl<A: Display> Display for Step<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Act(action) => action.fmt(f),
            Self::Annotate(changes) => {
                let describe = |(key, value): &(&str, Option<String>)| match value {
                    Some(value) => format!("set annotation {key} to {value}"),
                    None => format!("remove annotation {key}"),
                };
                f.write_str(&changes.iter().map(describe).collect::<Vec<_>>().join(", "))
            }
            Self::Patch(patch) => write!(f, "patch the Service with {patch}"),
            Self::Publish(ingress) if !ingress.is_empty() => {
                write!(f, "set the status to {}", json!(ingress))
            }
            Self::Publish(_) | Self::Withdraw | Self::Reclaim => f.write_str("empty the status"),
        }
    }
}
