//! What a run came to.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::checks::Violation;
use crate::checks::exemptions::Counts;
use crate::checks::traffic::Loss;
use crate::format::{Loaded, Port, ServiceName};
use crate::journal::{Entry, Event};

pub struct Outcome {
    pub loaded: Arc<Loaded>,
    pub seed: u64,
    pub verdict: Verdict,
    pub waived: Vec<&'static str>,
    pub entries: Vec<Entry>,
    pub measured: Measurements,
}

#[derive(Default)]
pub struct Measurements {
    /// One for each time that the run settled, if it was asked for them.
    pub snapshots: Vec<Snapshot>,
    /// For each port that served at some time.
    pub traffic: Vec<PortLoss>,
    pub exemptions: Counts,
}

#[derive(Clone)]
pub struct PortLoss {
    pub service: ServiceName,
    pub port: Port,
    pub loss: Loss,
}

pub enum Verdict {
    Passed,
    Failed(Violation),
    Skipped(String),
    /// The environment failed, which says nothing about the controller.
    Broken(String),
}

#[derive(Clone, Default)]
pub struct Snapshot {
    pub services: BTreeMap<ServiceName, ServiceSnapshot>,
    /// By name, each Node's labels and taints.
    pub nodes: BTreeMap<String, String>,
}

#[derive(Clone, Default)]
pub struct ServiceSnapshot {
    pub ingress: Vec<String>,
    /// What the cloud holds for it, in words.
    pub outline: Vec<String>,
    /// For each port, the nodes that a connection reaches, or why it reaches none.
    pub leads: Vec<(String, Result<Vec<String>, String>)>,
    /// Why it cannot be served in full.
    pub trouble: Option<String>,
}

impl Outcome {
    pub fn violation(&self) -> Option<&Violation> {
        match &self.verdict {
            Verdict::Failed(violation) => Some(violation),
            _ => None,
        }
    }

    pub fn request_count(&self) -> usize {
        self.entries.iter().filter(|entry| matches!(entry.event, Event::Request(_))).count()
    }

    /// On the run's own clock.
    pub fn duration(&self) -> Duration {
        self.entries.last().map_or(Duration::ZERO, |entry| entry.at)
    }

    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter_map(|entry| match &entry.event {
            Event::Note(note) => Some(note.as_str()),
            _ => None,
        })
    }
}
