//! Faults, and what happens to the controller's processes. Those that make a server lie are in `wrong_answers`.

use super::{Dice, Draft, Generator};
use crate::explore::routes::{self, KUBERNETES_ROUTES};
use crate::explore::scaled;
use crate::format::{
    Api, Effect, Fault, FaultKind, Process, ProcessAction, RequestPattern, Step, Times, WatchEffect,
};

const UPDATER_ROUTES: &[&str] =
    &["ANY", "GET /api/v1/**/services", "GET /api/v1/**/services/*", "PUT /api/v1/**", "PUT /api/v1/**"];
const WATCHED: [&str; 2] = ["services", "nodes"];

/// The effects and the requests that one seed's faults keep to.
pub struct FaultMix {
    generator: &'static dyn Generator,
    effects: Vec<Effect>,
    kubernetes_chance: f64,
    is_simulated: bool,
}

impl FaultMix {
    pub fn new(dice: &mut Dice, generator: &'static dyn Generator, is_simulated: bool) -> Self {
        let delay = scaled(dice.pick([500, 5_000, 45_000]), is_simulated);
        let lateness = scaled(dice.pick([500, 5_000, 35_000, 60_000]), is_simulated);
        let all = routes::effects(dice.pick([500, 502, 503, 504]), delay, lateness);
        let most = dice.pick([2, 4, all.len()]);
        let (effects, kubernetes_chance) = (dice.some(&all, most), dice.pick([0.0, 0.3, 0.3, 0.8]));
        Self { generator, effects, kubernetes_chance, is_simulated }
    }

    pub fn with_wrong_answers(mut self, dice: &mut Dice) -> Self {
        self.effects.extend(dice.some(&routes::wrong_answers(scaled(20_000, self.is_simulated)), 3));
        self
    }

    /// An effect of the mix that this request may meet, or else a plain error.
    pub fn effect(&self, dice: &mut Dice, api: Api, request: &RequestPattern) -> Effect {
        let fits = |effect: &Effect| routes::may_meet(self.generator, api, request, *effect);
        dice.any(&Vec::from_iter(self.effects.iter().copied().filter(fits))).unwrap_or(Effect::Status(503))
    }

    pub fn on_watch(&self, dice: &mut Dice) -> Fault {
        let lag = WatchEffect::Lag(scaled(dice.pick([300, 3_000, 30_000]), self.is_simulated));
        let effect = dice.pick([lag, lag, WatchEffect::Drop, WatchEffect::Expire]);
        let resource = dice.any(&[&WATCHED, self.generator.watched()].concat()).unwrap_or_default().into();
        let kind = FaultKind::Watch { resource, effect };
        Fault { times: Times::Count(dice.pick([1, 1, 3])), optional: true, ..Fault::once(kind) }
    }

    fn api(&self, dice: &mut Dice) -> Api {
        if dice.chance(self.kubernetes_chance) { Api::Kubernetes } else { Api::Cloud }
    }

    fn fault(&self, dice: &mut Dice) -> Fault {
        let api = self.api(dice);
        if api == Api::Kubernetes && dice.chance(0.35) {
            return self.on_watch(dice);
        }
        let is_broad = dice.chance(0.6);
        let kubernetes_routes = [KUBERNETES_ROUTES, self.generator.kubernetes_routes()].concat();
        let routes: &[&str] = match (api, is_broad) {
            (Api::Cloud, true) => &routes::offered(
                self.generator,
                &["ANY", "GET", "WRITE", "WRITE", "WRITE", "PATCH", "DELETE"],
            ),
            (Api::Cloud, false) => self.generator.routes(),
            // Most requests are for the Lease.
            (Api::Kubernetes, true) => &["ANY", "ANY /api/**", "WRITE /api/**", "PATCH", "PATCH"],
            (Api::Kubernetes, false) => &kubernetes_routes,
        };
        self.on_request(dice, api, routes, is_broad)
    }

    fn on_updater(&self, dice: &mut Dice) -> Fault {
        let mut fault = match dice.chance(0.35) {
            true => self.on_watch(dice),
            false => self.on_request(dice, Api::Kubernetes, UPDATER_ROUTES, false),
        };
        if let FaultKind::Watch { resource, .. } = &mut fault.kind {
            *resource = "services".into();
        }
        Fault { process: Process::Nodeport, ..fault }
    }

    fn on_request(&self, dice: &mut Dice, api: Api, routes: &[&str], is_broad: bool) -> Fault {
        let request: RequestPattern =
            dice.any(routes).and_then(|route| route.parse().ok()).unwrap_or_default();
        let effect = self.effect(dice, api, &request);
        let once = Fault {
            optional: true,
            ..Fault::once(FaultKind::Request { api, request: Some(request), effect })
        };
        let skip =
            if is_broad { dice.pick([0, 0, 0, 0, 1, 1, 2, 3, 4, 6]) } else { dice.pick([0, 0, 0, 1, 2]) };
        match dice.between(0, 9) {
            0 => Fault { times: Times::Always, ..once },
            1 => Fault { times: Times::Always, chance: Some(dice.pick([0.1, 0.3])), ..once },
            2 | 3 => Fault { skip, times: Times::Count(dice.pick([2, 3])), ..once },
            _ => Fault { skip, ..once },
        }
    }
}

pub fn arm(draft: &mut Draft) {
    if draft.dice.chance(0.1) {
        draft.push(Step::Heal);
    }
    let fault = match draft.scenario.nodeport.is_some() && draft.dice.chance(0.7) {
        true => draft.faults.on_updater(&mut draft.dice),
        false => draft.faults.fault(&mut draft.dice),
    };
    draft.push(Step::Fault(fault));
}

/// Faults while nothing else happens, which meet a controller as it checks what it has built.
pub fn outage(draft: &mut Draft) {
    let api = draft.faults.api(&mut draft.dice);
    let request: RequestPattern = draft.dice.pick(["ANY", "GET"]).parse().unwrap_or_default();
    let effect = draft.faults.effect(&mut draft.dice, api, &request);
    let once = Fault::once(FaultKind::Request { api, request: Some(request), effect });
    let (chance, time) = (draft.dice.pick([None, Some(0.3), Some(0.3)]), draft.time([15_000, 70_000]));
    draft.push(Step::Fault(Fault { times: Times::Always, chance, optional: true, ..once }));
    draft.push(Step::Wait(time));
    draft.push(Step::Heal);
}

pub fn disturb_process(draft: &mut Draft) {
    let action = match draft.hindrances.is_stopped(Process::Controller) {
        true => ProcessAction::Start,
        false => draft.dice.pick([ProcessAction::Restart, ProcessAction::Stop]),
    };
    draft.push(Step::Process(Process::Controller, action));
}

pub fn kill_leader(draft: &mut Draft) {
    draft.push(Step::Process(Process::Controller, ProcessAction::KillLeader));
}
