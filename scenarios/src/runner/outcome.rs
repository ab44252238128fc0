//! What a run came to.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::Run;
use super::simulated::record;
use crate::checks::exemptions::Counts;
use crate::checks::traffic::Loss;
use crate::journal::{Entry, Journal, Log, Totals};
use crate::model::{Port, ServiceName, Violation};

pub struct Outcome {
    pub run: Run,
    pub verdict: Verdict,
    pub measured: Measurements,
    log: Log,
    replayed: OnceLock<Option<Log>>,
    is_simulated: bool,
}

#[derive(Default)]
pub struct Measurements {
    /// One for each time that the run settled, if it was asked for them.
    pub snapshots: Vec<Snapshot>,
    /// For each port that served at some time.
    pub traffic: Vec<PortLoss>,
    pub exemptions: Counts,
    /// What ended the run, even if the scenario expects it.
    pub broken: Option<Violation>,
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
    /// Why one of its ports has no pod, if that is a mistake in the manifests.
    pub mistake: Option<String>,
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

    pub fn totals(&self) -> &Totals {
        &self.log.totals
    }

    /// A long run in simulation is replayed for them, once. If it does not repeat, only its last entries are known.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = Entry> {
        let replay = || {
            let again = (self.is_simulated && !self.log.is_whole()).then(|| record(&self.run).log);
            again.filter(|again| again.totals.entries == self.log.totals.entries)
        };
        self.replayed.get_or_init(replay).as_ref().unwrap_or(&self.log).entries()
    }
}

impl Run {
    pub(super) fn outcome(&self, verdict: Verdict, journal: &Journal, measured: Measurements) -> Outcome {
        journal.end();
        let log = journal.log(std::mem::take);
        Outcome { run: self.clone(), verdict, measured, log, replayed: OnceLock::new(), is_simulated: false }
    }
}

impl Outcome {
    pub(super) fn replayable(self) -> Self {
        Self { is_simulated: true, ..self }
    }
}
