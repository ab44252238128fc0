//! What must hold once things have settled, in the order in which it is judged.

use std::collections::BTreeSet;

use super::exemptions::Exemption;
use super::explained::{self, Trouble};
use super::orphans::TOGETHER;
use super::traffic::{DataPath, reachable, restricted};
use crate::checks::Rules;
use crate::journal::{View, finalizers};
use crate::model::Violation;
use crate::model::checks::{DELETES_FINISH, EXPLAINED, NO_LEAK, REACHABLE};
use crate::model::objects::KUBELET_FINALIZER;

/// A provider's judgement of cluster and cloud as they are now.
#[derive(Default)]
pub struct Assessment {
    /// Failures of `served`, `ip-mode` and `no-leak`.
    pub violations: Vec<Violation>,
    /// The failures of `no-leak` that are about something billed which no Service has any more.
    pub orphans: Vec<Violation>,
    pub troubles: Vec<Trouble>,
    /// No Node's server exists. To a controller that starts now the project looks like another's, where it must not
    /// write, so no deletion need end.
    pub is_unproven: bool,
}

#[derive(Default)]
pub struct Judgement {
    pub troubles: Vec<Trouble>,
    /// Those of waived checks.
    pub waived: Vec<Violation>,
    pub exemptions: Vec<(&'static str, Exemption)>,
    /// The orphans that are rightly kept.
    pub held: BTreeSet<String>,
}

/// Ends at the first violation that is not waived. `is_hindered` says that something other than the Services may have
/// given the controller cause to warn.
pub fn judge(
    path: &DataPath,
    is_hindered: bool,
    is_waived: impl Fn(&str) -> bool,
) -> Result<Judgement, Violation> {
    let (view, mut judgement) = (path.view, Judgement::default());
    let mut waived = Vec::new();
    let mut fail = |violation: Violation| {
        if !is_waived(violation.check) {
            return Err(violation);
        }
        waived.push(violation);
        Ok(())
    };
    let Assessment { violations, orphans, troubles, is_unproven } = path.rules.assess(view);
    let by_service = explained::by_service(&troubles);
    let troubles_of = |uid: &str| by_service.get(uid).map_or(&[][..], Vec::as_slice);
    let services = || view.services.values().filter(|service| path.rules.serves(service));

    match deletes_finish(view, path.rules) {
        Err(_) if is_unproven => judgement.exemptions.push((DELETES_FINISH, Exemption::UnprovenProject)),
        finished => finished.or_else(&mut fail)?,
    }
    services().try_for_each(|service| restricted::check_settled(path, service).or_else(&mut fail))?;
    violations.into_iter().try_for_each(&mut fail)?;
    // One that vanishes while others are held may count as one of them.
    let vanished = view.recent.vanished;
    let are_many = vanished > 0 && vanished + view.held.len() >= TOGETHER;
    for orphan in orphans {
        if are_many || view.held.contains(&orphan.found) {
            judgement.exemptions.push((NO_LEAK, Exemption::HeldOrphan));
            judgement.held.insert(orphan.found);
        } else if is_unproven {
            judgement.exemptions.push((NO_LEAK, Exemption::UnprovenProject));
        } else {
            fail(orphan)?;
        }
    }
    for service in services() {
        let own = troubles_of(&service.metadata.uid);
        let unreached = reachable::check(path, service, own).or_else(|it| fail(it).map(|()| Vec::new()))?;
        // Traffic that does not arrive is cause enough for a Warning, whoever is to blame.
        if unreached.is_empty() {
            let idle = path.rules.idle_settings(service, view);
            let untrue = explained::check_true(view, service, own, idle, is_hindered);
            let excused = untrue.or_else(|violation| fail(violation).map(|()| None))?;
            judgement.exemptions.extend(excused.map(|cause| (EXPLAINED, cause)));
        }
        judgement.exemptions.extend(unreached.into_iter().map(|cause| (REACHABLE, cause)));
    }
    by_service.values().try_for_each(|own| explained::check_told(view, own).or_else(&mut fail))?;
    // In a project that it may not write to, a controller has yet to act on every edit.
    let owed = troubles.into_iter().filter(|trouble| !trouble.reason.is_optional || is_unproven);
    Ok(Judgement { troubles: owed.collect(), waived, ..judgement })
}

fn deletes_finish(view: &View, rules: &dyn Rules) -> Result<(), Violation> {
    let is_owed =
        |finalizer: &&str| !view.scenario_finalizers.contains(*finalizer) && *finalizer != KUBELET_FINALIZER;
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
