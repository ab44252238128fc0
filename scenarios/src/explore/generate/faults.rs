//! Faults, and what happens to the controller's processes. Those that make a server lie are in `wrong_answers`.

use super::{Draft, Generator, Rng};
use crate::explore::routes::{self, KUBERNETES_ROUTES};
use crate::explore::scaled;
use crate::model::{
    Api, Effect, Fault, FaultKind, Process, ProcessAction, RequestPattern, Step, Times, WatchEffect,
};

const WATCHED: [&str; 2] = ["services", "nodes"];

/// The effects and the requests that one seed's faults keep to.
pub struct FaultMix {
    generator: &'static dyn Generator,
    effects: Vec<Effect>,
    kubernetes_chance: f64,
    is_simulated: bool,
}

impl FaultMix {
    pub fn new(rng: &mut Rng, generator: &'static dyn Generator, is_simulated: bool) -> Self {
        let delay = scaled(rng.pick([500, 5_000, 45_000]), is_simulated);
        let lateness = scaled(rng.pick([500, 5_000, 35_000, 60_000]), is_simulated);
        let all = routes::effects(rng.pick([500, 502, 503, 504]), delay, lateness);
        let most = rng.pick([2, 4, all.len()]);
        let (effects, kubernetes_chance) = (rng.some(&all, most), rng.pick([0.0, 0.3, 0.3, 0.8]));
        Self { generator, effects, kubernetes_chance, is_simulated }
    }

    pub fn with_wrong_answers(mut self, rng: &mut Rng) -> Self {
        self.effects.extend(rng.some(&routes::wrong_answers(scaled(20_000, self.is_simulated)), 3));
        self
    }

    /// An effect of the mix that this request may meet, or else a plain error.
    pub fn effect(&self, rng: &mut Rng, api: Api, request: &RequestPattern) -> Effect {
        let fits = |effect: &Effect| routes::may_meet(self.generator, api, request, *effect);
        rng.any(&Vec::from_iter(self.effects.iter().copied().filter(fits))).unwrap_or(Effect::status(503))
    }

    pub fn on_watch(&self, rng: &mut Rng) -> Fault {
        let lag = WatchEffect::Lag(scaled(rng.pick([300, 3_000, 30_000]), self.is_simulated));
        let effect = rng.pick([lag, lag, WatchEffect::Drop, WatchEffect::Expire]);
        let resource = rng.any(&[&WATCHED, self.generator.watched()].concat()).unwrap_or_default().into();
        let kind = FaultKind::Watch { resource, effect };
        Fault { times: Times::Count(rng.pick([1, 1, 3])), optional: true, ..Fault::once(kind) }
    }

    fn api(&self, rng: &mut Rng) -> Api {
        if rng.chance(self.kubernetes_chance) { Api::Kubernetes } else { Api::Cloud }
    }

    fn fault(&self, rng: &mut Rng) -> Fault {
        let api = self.api(rng);
        if api == Api::Kubernetes && rng.chance(0.35) {
            return self.on_watch(rng);
        }
        let is_broad = rng.chance(0.6);
        let kubernetes_routes = [KUBERNETES_ROUTES, self.generator.kubernetes_routes()].concat();
        let routes: &[&str] = match (api, is_broad) {
            (Api::Cloud, true) => &routes::offered(
                self.generator,
                &["ANY", "GET", "WRITE", "WRITE", "WRITE", "PATCH", "DELETE"],
            ),
            (Api::Cloud, false) => self.generator.useful_routes(),
            // Most requests are for the Lease.
            (Api::Kubernetes, true) => &["ANY", "ANY /api/**", "WRITE /api/**", "PATCH", "PATCH"],
            (Api::Kubernetes, false) => &kubernetes_routes,
        };
        self.on_request(rng, api, routes, is_broad)
    }

    fn on_companion(&self, rng: &mut Rng, process: Process, routes: &[&str]) -> Fault {
        let mut fault = match rng.chance(0.35) {
            true => self.on_watch(rng),
            false => self.on_request(rng, Api::Kubernetes, routes, false),
        };
        if let FaultKind::Watch { resource, .. } = &mut fault.kind {
            *resource = "services".into();
        }
        Fault { process, ..fault }
    }

    fn on_request(&self, rng: &mut Rng, api: Api, routes: &[&str], is_broad: bool) -> Fault {
        let request: RequestPattern =
            rng.any(routes).and_then(|route| route.parse().ok()).unwrap_or_default();
        let effect = self.effect(rng, api, &request);
        let once = Fault {
            optional: true,
            ..Fault::once(FaultKind::Request { api, request: Some(request), effect })
        };
        let skip =
            if is_broad { rng.pick([0, 0, 0, 0, 1, 1, 2, 3, 4, 6]) } else { rng.pick([0, 0, 0, 1, 2]) };
        match rng.between(0, 9) {
            0 => Fault { times: Times::Always, ..once },
            1 => Fault { times: Times::Always, chance: Some(rng.pick([0.1, 0.3])), ..once },
            2 | 3 => Fault { skip, times: Times::Count(rng.pick([2, 3])), ..once },
            _ => Fault { skip, ..once },
        }
    }
}

pub fn arm(draft: &mut Draft) {
    if draft.rng.chance(0.1) {
        draft.push(Step::Heal);
    }
    let companion = draft.recipe.companion.zip(draft.scenario.processes().nth(1));
    let fault = match companion.filter(|_| draft.rng.chance(0.7)) {
        Some((own, process)) => draft.faults.on_companion(&mut draft.rng, process, own.routes()),
        None => draft.faults.fault(&mut draft.rng),
    };
    draft.push(Step::Fault(fault));
}

/// Faults while nothing else happens, which meet a controller as it checks what it has built.
pub fn outage(draft: &mut Draft) {
    let api = draft.faults.api(&mut draft.rng);
    let request: RequestPattern = draft.rng.pick(["ANY", "GET"]).parse().unwrap_or_default();
    let effect = draft.faults.effect(&mut draft.rng, api, &request);
    let once = Fault::once(FaultKind::Request { api, request: Some(request), effect });
    let (chance, time) = (draft.rng.pick([None, Some(0.3), Some(0.3)]), draft.time([15_000, 70_000]));
    draft.push(Step::Fault(Fault { times: Times::Always, chance, optional: true, ..once }));
    draft.push(Step::Wait(time));
    draft.push(Step::Heal);
}

pub fn disturb_process(draft: &mut Draft) {
    let action = match draft.blockers.is_stopped(Process::Controller) {
        true => ProcessAction::Start,
        false => draft.rng.pick([ProcessAction::Restart, ProcessAction::Stop]),
    };
    draft.push(Step::Process(Process::Controller, action));
}

pub fn kill_leader(draft: &mut Draft) {
    draft.push(Step::Process(Process::Controller, ProcessAction::KillLeader));
}
