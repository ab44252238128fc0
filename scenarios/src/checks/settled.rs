//! `served`, `no-leak`, `deletes-finish` and `explained`: what must hold once things have settled.

use std::sync::Arc;

use super::Violation;
use super::names::{DELETES_FINISH, EXPLAINED};
use crate::journal::{View, finalizers};
use crate::objects::Service;
use crate::providers::Rules;

/// A provider's judgement of cluster and cloud as they are now.
#[derive(Default)]
pub struct Assessment {
    /// Failures of `served`, `ip-mode` and `no-leak`.
    pub violations: Vec<Violation>,
    pub troubles: Vec<Trouble>,
}

/// Something that a Service asks for and that no controller could give it.
pub struct Trouble {
    pub service: Arc<Service>,
    pub reason: String,
    pub cause: Cause,
}

#[derive(Clone, Copy)]
pub enum Cause {
    /// The Service alone is enough to tell.
    Service,
    /// Nodes or the cloud play a part.
    World,
}

/// Each Service that cannot be served in full must have been told so.
pub fn violations<'a>(
    view: &'a View,
    rules: &dyn Rules,
    assessment: &'a Assessment,
) -> impl Iterator<Item = Violation> + use<'a> {
    let unexplained = assessment.troubles.iter().filter_map(|trouble| explained(view, trouble).err());
    deletes_finish(view, rules)
        .err()
        .into_iter()
        .chain(assessment.violations.iter().cloned())
        .chain(unexplained)
}

fn deletes_finish(view: &View, rules: &dyn Rules) -> Result<(), Violation> {
    let is_owed = |finalizer: &&str| !view.scenario_finalizers.contains(*finalizer);
    for (kind, object) in
        view.all_objects().filter(|(_, object)| object["metadata"]["deletionTimestamp"].is_string())
    {
        if let Some(finalizer) = finalizers(object).find(is_owed) {
            let name = object["metadata"]["name"].as_str().unwrap_or_default();
            let expected = format!("{} {name} is gone", kind.to_lowercase());
            return Err(
                Violation::new(DELETES_FINISH, expected, format!("it waits on {finalizer}")).about(name)
            );
        }
    }
    match view.services.values().find(|service| rules.cleans_up_unclaimed(service)) {
        Some(service) => {
            let expected =
                format!("service {} is let go, as it no longer asks for a load balancer", service.name());
            let violation =
                Violation::new(DELETES_FINISH, expected, "it still has the controller's finalizer");
            Err(violation.about(&service.metadata.name))
        }
        None => Ok(()),
    }
}

fn explained(view: &View, Trouble { service, reason, cause }: &Trouble) -> Result<(), Violation> {
    let edited = view.service_edited(&service.metadata.uid);
    let caused = match cause {
        Cause::Service => edited,
        Cause::World => edited.max(view.world_edited),
    };
    let found = match view.warned(&service.metadata.uid) {
        Some(warned) if warned > caused => return Ok(()),
        Some(_) => "only a Warning from before that",
        None => "no Warning with its UID",
    };
    let expected = format!("a Warning Event on service {}, because {reason}", service.name());
    Err(Violation::new(EXPLAINED, expected, found).about(&service.metadata.name))
}
