//! A scenario while it is being generated.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;

use super::nodes::NodeState;
use super::services::GeneratedServices;
use super::{FaultMix, Recipe, Rng};
use crate::explore::blockers::Blockers;
use crate::explore::{Topic, scaled};
use crate::model::{CloudAction, CloudStep, Expect, ObjectRef, Scenario, Step, text};

pub struct Draft<'a> {
    pub rng: Rng,
    pub scenario: Scenario,
    pub(super) recipe: &'a Recipe,
    pub(super) faults: FaultMix,
    pub(super) services: GeneratedServices,
    pub(super) nodes: BTreeMap<String, NodeState>,
    pub(super) blockers: Blockers,
    topics: Vec<Topic>,
    variables: BTreeSet<String>,
    /// How many steps at the start are there to save variables.
    prelude: usize,
}

impl<'a> Draft<'a> {
    pub(super) fn new(recipe: &'a Recipe, seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        let is_mixed_in = |topic: &Topic| rng.chance(if *topic == Topic::Faults { 0.8 } else { 0.55 });
        let topics = recipe.topics.iter().copied().filter(is_mixed_in).collect();
        Self {
            faults: FaultMix::new(&mut rng, recipe.generator, recipe.is_simulated),
            rng,
            scenario: Scenario::new(recipe.provider, Vec::new()),
            recipe,
            services: GeneratedServices::default(),
            nodes: BTreeMap::new(),
            blockers: Blockers::default(),
            topics,
            variables: BTreeSet::from(["cloud".into(), "nodes".into()]),
            prelude: 0,
        }
    }

    /// Whether this seed's mix has the topic.
    pub fn has(&self, topic: Topic) -> bool {
        self.topics.contains(&topic)
    }

    /// One of these simulated times, in milliseconds.
    pub fn time<const N: usize>(&mut self, choices: [u64; N]) -> Duration {
        scaled(self.rng.pick(choices), self.recipe.is_simulated)
    }

    /// Adds a step, after those that clear its way. It is left out if it uses a variable that cannot be had.
    pub fn push(&mut self, step: Step) {
        if !self.provide(&step.to_string()) {
            return;
        }
        for step in self.blockers.remedies(&step).into_iter().chain([step]) {
            self.blockers.take_in(&step);
            if let Step::Cloud(CloudStep { save, .. }) | Step::Expect(Expect { save, .. }) = &step {
                self.variables.extend(save.clone());
            }
            self.scenario.steps.push(step);
        }
    }

    /// What is in the cloud by then depends on the controller, so the step may find nothing to do.
    pub fn attempt(&mut self, collection: &str, action: CloudAction, save: Option<&str>) {
        let save = save.map(String::from);
        self.push(Step::Cloud(CloudStep { collection: collection.into(), action, save, optional: true }));
    }

    /// Only what was just applied is sure to be there for a delete.
    pub fn apply(&mut self, object: Value, is_deleted: bool) {
        // A step's own text only names the objects that it applies.
        if !self.provide(&object.to_string()) {
            return;
        }
        let (kind, metadata) = (text(&object["kind"]).to_lowercase(), &object["metadata"]);
        let namespace = metadata["namespace"].as_str().map(String::from);
        let reference = ObjectRef { kind, namespace, name: text(&metadata["name"]).into() };
        self.push(Step::Apply(vec![object]));
        if is_deleted {
            self.push(Step::Delete(reference));
        }
    }

    pub(super) fn patch(&mut self, object: ObjectRef, merge: Value) {
        self.push(Step::Patch { object, merge });
    }

    /// Makes sure that each variable in the text has a value, and says whether it could.
    pub(super) fn provide(&mut self, text: &str) -> bool {
        text.split("${").skip(1).filter_map(|rest| rest.split(['.', '}']).next()).all(|name| {
            if self.variables.contains(name) {
                return true;
            }
            let step = self.recipe.generator.variable(name, &self.scenario);
            let Some(step) = step.filter(|step| self.provide(&step.to_string())) else { return false };
            self.scenario.steps.insert(self.prelude, step);
            self.prelude += 1;
            self.variables.insert(name.into())
        })
    }

    /// Makes sure that the variable has a value, and says whether it could.
    pub fn needs(&mut self, variable: &str) -> bool {
        self.provide(&format!("${{{variable}}}"))
    }

    pub fn has_saved(&self, variable: &str) -> bool {
        self.variables.contains(variable)
    }
}
