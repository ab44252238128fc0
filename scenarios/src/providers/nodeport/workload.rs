//! What a benchmark gives the updater to do.

use std::collections::BTreeMap;

use super::wanted::DEFAULT_KEY;
use crate::bench::{CompanionLoad, service};
use crate::model::{CompanionSettings, DEFAULT_NAMESPACE, Scenario, Step};

/// One Service in this many is exposed.
const EXPOSED_EVERY: usize = 10;
const FRONT: &str = "front";

impl CompanionLoad for super::Program {
    fn prepare(&self, scenario: &mut Scenario) {
        let args = vec![format!("-lb-namespace={DEFAULT_NAMESPACE}"), format!("-lb-name={FRONT}")];
        scenario.companion = Some(CompanionSettings { name: super::NAME, args });
        scenario.steps.push(service(FRONT.into(), &[443], "NodePort", BTreeMap::new()));
    }

    fn service(&self, name: String, index: usize) -> Step {
        match index.is_multiple_of(EXPOSED_EVERY) {
            true => service(name, &[443], "NodePort", [(DEFAULT_KEY.into(), "true".into())].into()),
            false => service(name, &[80, 443], "ClusterIP", BTreeMap::new()),
        }
    }
}
