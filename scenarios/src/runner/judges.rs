//! All that judges one run.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use super::{Measurements, PortLoss, Run};
use crate::checks::traffic::{Changes, Watch};
use crate::checks::{self, Checker, Exemptions, Rules, Waivers};
use crate::journal::Journal;
use crate::model::Pace;

pub struct Judges {
    pub rules: Arc<dyn Rules>,
    pub checker: Checker,
    pub traffic: RefCell<Watch>,
    pub waivers: Waivers,
    pub exemptions: Exemptions,
    /// Whether a step waits for things to settle.
    pub is_settling: Cell<bool>,
    /// What is noted along the way.
    pub measured: RefCell<Measurements>,
}

impl Judges {
    pub fn start(run: &Run, pace: &Pace, kubernetes_minor: u32, journal: &Journal) -> Self {
        let scenario = &run.loaded.scenario;
        let (rules, waivers) =
            (run.provider().rules(scenario, kubernetes_minor), Waivers::new(&run.setup.waived));
        let (exemptions, changes) = (Exemptions::default(), Changes::new(rules.clone()));
        let mut checks = checks::at_each_change(&rules, pace, &exemptions);
        checks.push(Box::new(changes.clone()));
        checks.extend(
            scenario.companion.iter().flat_map(|own| run.setup.catalog.companion().start_checks(&own.args)),
        );
        Self {
            rules,
            checker: Checker::start(journal, checks, waivers.clone()),
            traffic: Watch::new(changes, exemptions.clone()).into(),
            waivers,
            exemptions,
            is_settling: false.into(),
            measured: RefCell::default(),
        }
    }

    pub fn measurements(&self, end: Duration) -> Measurements {
        let traffic = self.traffic.borrow();
        let losses = traffic.losses(end).map(|(service, port, loss)| PortLoss {
            service: service.clone(),
            port,
            loss,
        });
        Measurements {
            traffic: losses.collect(),
            exemptions: self.exemptions.counts(),
            ..self.measured.take()
        }
    }
}
