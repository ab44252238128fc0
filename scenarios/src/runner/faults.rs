//! Arming a scenario's faults, and making sure that they did something.

use super::world::World;
use crate::journal::Event;
use crate::model::checks::FAULT_FIRED;
use crate::model::{Api, Effect, Fault, FaultKind, Step, Times, Violation};

impl World<'_> {
    pub fn arm(&self, fault: &Fault) -> Result<(), Violation> {
        let faults = self.processes.get(fault.process)?.faults.clone();
        let id = faults.arm(fault.for_link());
        let is_total = matches!(
            fault.kind,
            FaultKind::Request { api: Api::Cloud, request: None, effect: Effect::Status(_) }
        );
        if is_total && fault.times == Times::Always && fault.chance.is_none() {
            self.set_cloud_down(true);
        }
        if fault.must_fire() {
            self.memory.borrow_mut().awaited_faults.push((
                faults,
                id,
                Step::Fault(fault.clone()).to_string(),
            ));
        }
        Ok(())
    }

    pub fn heal(&self) {
        self.processes.all().for_each(|process| process.faults.heal());
        self.set_cloud_down(false);
    }

    pub fn is_cloud_down(&self) -> bool {
        self.memory.borrow().is_cloud_down
    }

    fn set_cloud_down(&self, is_down: bool) {
        if std::mem::replace(&mut self.memory.borrow_mut().is_cloud_down, is_down) != is_down {
            self.journal.record(Event::CloudDown(is_down));
        }
    }

    pub fn check_faults_fired(&self) -> Result<(), Violation> {
        match self.memory.borrow().awaited_faults.iter().find(|(faults, id, _)| !faults.has_fired(*id)) {
            Some((_, _, step)) => Err(Violation::new(
                FAULT_FIRED,
                format_args!("`{step}` fires"),
                "no request met it while it was armed (a scenario ends by healing, so `settle` first)",
            )),
            None => Ok(()),
        }
    }
}
