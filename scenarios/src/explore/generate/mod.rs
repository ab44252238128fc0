//! A whole scenario from a seed. Every step can be taken whatever the controller does, so none should ever fail.
//!
//! Each seed draws its own mix: a few topics, a few settings and a few fault effects. Within one run the same
//! things then meet again and again, and across runs everything meets everything.

mod draft;
mod faults;
mod nodes;
mod rng;
mod services;
mod wrong_answers;

pub use draft::Draft;
pub use faults::FaultMix;
pub use rng::Rng;

use crate::explore::{Search, Topic};
use crate::model::{Effect, KubernetesVersion, ProviderName, Scenario, Step};
use crate::runner::{Catalog, Provider};

pub trait Generators: Catalog {
    fn generator(&self, name: ProviderName) -> &'static dyn Generator;
    fn companion_generator(&self) -> &'static dyn CompanionGenerator;
}

/// What the companion adds to generated scenarios.
pub trait CompanionGenerator: Sync {
    /// Puts it into the scenario, and returns what makes each later move that concerns it.
    fn begin(&self, draft: &mut Draft) -> Box<dyn FnMut(&mut Draft)>;
    /// What it asks of Kubernetes, each as often as faults are to aim at it.
    fn routes(&self) -> &'static [&'static str];
}

/// What a provider adds to generated scenarios.
pub trait Generator: Provider {
    /// Picks what the steps depend on, such as the controller's mode, once nodes and class are known.
    fn begin(&self, _draft: &mut Draft) {}
    fn settings(&self) -> Vec<Setting>;
    /// The step that saves a variable, if the scenario allows it. It is put first once something uses the variable.
    fn variable(&self, name: &str, scenario: &Scenario) -> Option<Step>;
    /// Where a node may be, other than in the default zone.
    fn other_zones(&self) -> &'static [&'static str];
    /// The collection that holds the nodes' servers, each under the name of its node.
    fn servers(&self) -> Option<&'static str>;
    /// The field of a server that holds that name.
    fn server_name(&self) -> &'static str {
        "name"
    }
    /// The requests that a controller has a use for. Faults aim at them, and coverage misses them.
    fn useful_routes(&self) -> &'static [&'static str];
    /// Those of them that list a collection. Without any, nothing of the provider's can be read back.
    fn lists(&self) -> &'static [&'static str] {
        &[]
    }
    /// Whether a controller can find what it made after the cluster has forgotten it.
    fn allows_restore(&self) -> bool {
        !self.lists().is_empty()
    }
    /// The provider's own annotations that restrict a Service, each with a value.
    fn restrictions(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }
    /// Like `useful_routes` for Kubernetes, beyond what every controller of Services asks.
    fn kubernetes_routes(&self) -> &'static [&'static str] {
        &[]
    }
    /// What a controller watches, beyond Services and Nodes.
    fn watched(&self) -> &'static [&'static str] {
        &[]
    }
    /// Whether a controller can be expected to recover from this effect on the provider's API.
    fn allows(&self, effect: Effect) -> bool;
    /// Adds something that another user of the provider's API does.
    fn meddle(&self, draft: &mut Draft);
    /// Settles the provider's own part of the set-up, once the steps are known.
    fn finish(&self, draft: &mut Draft);
}

/// An annotation of a Service. Values may use the generator's variables.
#[derive(Clone)]
pub struct Setting {
    pub key: String,
    pub valid: &'static [&'static str],
    pub invalid: &'static [&'static str],
}

/// What to generate.
pub struct Recipe {
    pub provider: ProviderName,
    generator: &'static dyn Generator,
    topics: Vec<Topic>,
    is_simulated: bool,
    /// It gets most of the moves and faults.
    companion: Option<&'static dyn CompanionGenerator>,
}

type Move = fn(&mut Draft);

impl Recipe {
    pub fn new(search: &Search, provider: ProviderName, topics: &[Topic], has_companion: bool) -> Self {
        let (generator, companion) =
            (search.catalog.generator(provider), has_companion.then(|| search.catalog.companion_generator()));
        Self { provider, generator, topics: topics.into(), is_simulated: search.is_simulated(), companion }
    }

    pub fn scenario(&self, seed: u64) -> Scenario {
        let mut draft = Draft::new(self, seed);
        nodes::set_up(&mut draft);
        services::set_up(&mut draft);
        set_up(&mut draft);
        self.generator.begin(&mut draft);
        let moves = mix(&mut draft);
        let mut story = self.companion.map(|own| own.begin(&mut draft));
        // How often the controller gets time between two moves, and how often all that it needs.
        let (pausing, settling) = (draft.rng.pick([0.3, 0.7, 1.0]), draft.rng.pick([0.0, 0.3, 0.7]));
        let (faulting, longest) = (draft.rng.pick([0.3, 0.6, 0.9]), draft.rng.pick([6, 15, 30]));
        for turn in 0..draft.rng.between(2, longest) {
            if draft.has(Topic::Faults) && draft.rng.chance(faulting) {
                faults::arm(&mut draft);
            }
            match story.as_mut().filter(|_| draft.rng.chance(0.8)) {
                Some(advance) => advance(&mut draft),
                None => draft.rng.any(&moves).filter(|_| turn > 0).unwrap_or(services::create)(&mut draft),
            }
            // Most of what can go wrong needs something to have been built first.
            if turn == 0 && draft.rng.chance(0.6) {
                draft.push(Step::Settle { within: None });
            } else if draft.rng.chance(pausing) {
                match draft.rng.chance(settling) {
                    true => draft.push(Step::Settle { within: None }),
                    false => wait(&mut draft),
                }
            }
        }
        // The end of a scenario heals, so the last faults need time to strike.
        if draft.has(Topic::Faults) || draft.has(Topic::WrongAnswers) {
            wait(&mut draft);
        }
        self.generator.finish(&mut draft);
        draft.scenario
    }
}

fn set_up(draft: &mut Draft) {
    if draft.rng.chance(0.6) {
        draft.scenario.cloud.provisioning = Some(draft.time([100, 100, 3_000, 3_000, 90_000]));
    }
    if draft.rng.chance(0.2) {
        draft.scenario.cloud.delete_lag = Some(draft.time([0, 10_000]));
    }
    if draft.rng.chance(0.15) {
        draft.scenario.cloud.child_changing = Some(draft.time([200, 2_000]));
    }
    if draft.rng.chance(0.15) {
        draft.scenario.cloud.latency = Some(draft.time([0, 300]));
    }
    if draft.has(Topic::Replicas) && draft.rng.chance(0.5) {
        draft.scenario.controller.replicas = draft.rng.between(2, 3);
    }
    if draft.has(Topic::Settings) && draft.rng.chance(0.1) && draft.recipe.is_simulated {
        let (minor, plus) = draft.rng.pick([(29, false), (30, true)]);
        draft.scenario.kubernetes = KubernetesVersion { minor, plus };
    }
}

/// This seed's moves, each as often as it is likely.
fn mix(draft: &mut Draft) -> Vec<Move> {
    let optional: [(Topic, Move, usize); 13] = [
        (Topic::Ports, services::change_ports, 6),
        (Topic::Settings, services::change_setting, 12),
        (Topic::Types, services::retype, 3),
        (Topic::Tampering, services::tamper, 3),
        (Topic::Nodes, nodes::change, 10),
        (Topic::Cloud, |draft| draft.recipe.generator.meddle(draft), 8),
        (Topic::Faults, faults::disturb_process, 2),
        (Topic::Faults, faults::outage, 2),
        (Topic::Replicas, faults::kill_leader, 1),
        (Topic::WrongAnswers, wrong_answers::arm, 8),
        (Topic::WrongAnswers, wrong_answers::silence_watch, 1),
        (Topic::WrongAnswers, wrong_answers::swap_token, 1),
        (Topic::Restores, services::snapshot_or_restore, 4),
    ];
    let mut moves: Vec<Move> = vec![services::create, services::create, services::delete];
    for (topic, one, most) in optional {
        if draft.has(topic) {
            moves.extend(std::iter::repeat_n(one, draft.rng.between(1, most)));
        }
    }
    if draft.has(Topic::Settings) && draft.has(Topic::Nodes) {
        moves.push(|draft| {
            services::invalidate(draft);
            nodes::roll(draft);
        });
    }
    moves
}

/// From the time of one request, through the building of a load balancer, to more than a resync period.
fn wait(draft: &mut Draft) {
    let time =
        draft.time([20, 50, 100, 200, 500, 1_000, 2_000, 5_000, 10_000, 21_000, 25_000, 30_000, 70_000]);
    draft.push(Step::Wait(time));
}
