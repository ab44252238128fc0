//! `no-outage`: a write of the controller's takes no port that served, and is still wanted, to no target.
//!
//! A controller may act on any state since things last settled, so whatever held in that time can excuse a gap.
//! Not judged: a gap of no duration, one that begins at the instant of a step, and connections that are already open.

use super::DataPath;
use crate::checks::exemptions::Exemption;
use crate::model::checks::NO_OUTAGE;
use crate::model::objects::{Node, Service};
use crate::model::{Port, Violation};

/// `why` says how the port, which served until the controller's last write, now fails.
pub fn judge(
    path: &DataPath,
    service: &Service,
    (port, node_port): (Port, Option<u16>),
    why: &str,
) -> Result<Exemption, Violation> {
    let DataPath { rules, view, .. } = *path;
    let versions = view.recent.versions_of(service);
    let any_edit =
        |did: &dyn Fn(&Service, &Service) -> bool| versions.windows(2).any(|pair| did(&pair[0], &pair[1]));
    let is_wanted =
        |version: &Service| rules.serves(version) && version.ports().any(|own| own == (port, node_port));
    let has_served_all_along = |node: Vec<&Node>| {
        node.iter().all(|version| path.answers(version, port, node_port))
            && versions.iter().all(|version| rules.eligible(version, node.clone(), view).len() == node.len())
    };
    if any_edit(&|before, after| {
        is_wanted(before) && !is_wanted(after) || before.is_load_balancer() && !is_wanted(before)
    }) || rules.has_lost_a_clash(service, view)
    {
        Ok(Exemption::Edited)
    } else if any_edit(&|before, after| path.restriction(before) != path.restriction(after)) {
        Ok(Exemption::Restriction)
    } else if any_edit(&|before, after| {
        rules.selects_another_address(before, after) && !before.ingress().is_empty()
    }) {
        Ok(Exemption::AskedToMove)
    } else if any_edit(&|before, after| rules.forces_gap(before, after)) {
        Ok(Exemption::ForcedByApi)
    } else if view.recent.has_drift(service) {
        Ok(Exemption::Drift)
    } else if rules.leaves_routing_to_user(service, view) {
        Ok(Exemption::UsersRouting)
    } else if !view.recent.lasting_nodes().any(has_served_all_along) {
        Ok(Exemption::NoNodeCanServe)
    } else {
        let expected = format!("port {port} of service {} goes on serving", service.name());
        let found = format!("after a write of the controller's, {why}");
        Err(Violation::new(NO_OUTAGE, expected, found).about(&service.metadata.name))
    }
}
