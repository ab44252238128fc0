//! Arming a scenario's faults, and making sure that they did something.

use http::StatusCode;
use lbsim_fakecloud::faults::{self, Trigger};

use super::world::World;
use crate::checks::Violation;
use crate::checks::names::FAULT_FIRED;
use crate::format::{Api, Effect, Fault, FaultKind, Step, Times, WatchEffect};

impl World<'_> {
    pub fn arm(&self, fault: &Fault) -> Result<(), Violation> {
        let faults = self.process(fault.process)?.faults.clone();
        let id = faults.arm(to_fault(fault));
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
        self.processes().for_each(|process| process.faults.heal());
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

pub fn to_api(api: Api) -> faults::Api {
    match api {
        Api::Cloud => faults::Api::Cloud,
        Api::Kubernetes => faults::Api::Kubernetes,
    }
}

pub fn to_fault(fault: &Fault) -> faults::Fault {
    let (api, trigger) = match &fault.kind {
        FaultKind::Request { api, request, effect } => (
            *api,
            Trigger::Request { pattern: request.clone().unwrap_or_default(), effect: to_effect(*effect) },
        ),
        FaultKind::Watch { resource, effect } => {
            let effect = match *effect {
                WatchEffect::Lag(by) => faults::WatchEffect::Lag(by),
                WatchEffect::Drop => faults::WatchEffect::Drop,
                WatchEffect::Expire => faults::WatchEffect::Expire,
                WatchEffect::Silent => faults::WatchEffect::Silent,
            };
            (Api::Kubernetes, Trigger::Watch { resource: resource.clone(), effect })
        }
    };
    let times = match fault.times {
        Times::Count(count) => Some(count.into()),
        Times::Always => None,
    };
    faults::Fault { api: to_api(api), trigger, skip: fault.skip.into(), times, chance: fault.chance }
}

fn to_effect(effect: Effect) -> faults::Effect {
    match effect {
        Effect::Status(code) => {
            faults::Effect::Status(code.try_into().unwrap_or(StatusCode::INTERNAL_SERVER_ERROR))
        }
        Effect::LoseRequest => faults::Effect::LoseRequest,
        Effect::LoseReply => faults::Effect::LoseReply,
        Effect::Hang => faults::Effect::Hang,
        Effect::Garble => faults::Effect::Garble,
        Effect::Delay(by) => faults::Effect::Delay(by),
        Effect::Late(by) => faults::Effect::Late(by),
        Effect::CrashBefore => faults::Effect::CrashBefore,
        Effect::CrashAfter => faults::Effect::CrashAfter,
        Effect::Html404 => faults::Effect::Html404,
        Effect::RateLimit(by) => faults::Effect::RateLimit(by),
        Effect::Distort(how) => faults::Effect::Distort(how),
    }
}
