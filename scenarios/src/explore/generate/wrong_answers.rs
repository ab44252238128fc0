//! A world that answers wrongly: untrue lists, a proxy in the way, a dead watch, and the wrong token.

use super::{Draft, nodes};
use crate::explore::routes::{self, KUBERNETES_ROUTES};
use crate::model::{Api, Effect, Fault, FaultKind, Project, RequestPattern, Step, Times, WatchEffect};

/// It meets the next move, or else the controller's next look at what it has built.
pub fn arm(draft: &mut Draft) {
    let generator = draft.recipe.generator;
    let limited_for = draft.time([3_000, 20_000, 70_000]);
    let effect = draft.rng.pick(routes::wrong_answers(limited_for));
    let (api, routes) = match effect {
        Effect::Distort(_) => (Api::Cloud, [generator.lists(), &["GET"]].concat()),
        _ if draft.rng.chance(0.25) => {
            (Api::Kubernetes, [KUBERNETES_ROUTES, generator.kubernetes_routes()].concat())
        }
        _ => (
            Api::Cloud,
            [generator.useful_routes(), &routes::offered(generator, &["ANY", "ANY", "GET", "GET", "DELETE"])]
                .concat(),
        ),
    };
    let patterns = routes.into_iter().filter_map(|route| route.parse::<RequestPattern>().ok());
    let patterns: Vec<_> =
        patterns.filter(|request| routes::may_meet(generator, api, request, effect)).collect();
    let Some(request) = draft.rng.any(&patterns) else { return };
    let times = draft.rng.pick([Times::Count(1), Times::Count(1), Times::Count(3), Times::Always]);
    let once = Fault::once(FaultKind::Request { api, request: Some(request), effect });
    let skip = draft.rng.pick([0, 0, 0, 1, 2]);
    draft.push(Step::Fault(Fault { times, skip, optional: true, ..once }));
    if draft.rng.chance(0.5) {
        let resync = draft.time([70_000]);
        draft.push(Step::Wait(resync));
    }
}

pub fn silence_watch(draft: &mut Draft) {
    let watched = [&["services", "nodes"], draft.recipe.generator.watched()].concat();
    let resource = draft.rng.any(&watched).unwrap_or_default().into();
    draft.push(Step::Fault(Fault {
        optional: true,
        ..Fault::once(FaultKind::Watch { resource, effect: WatchEffect::Silent })
    }));
}

/// Only its servers tell a controller which project is the cluster's, so it needs a Node that names one.
pub fn swap_token(draft: &mut Draft) {
    if !draft.recipe.generator.has_projects() || !nodes::has_named_server(draft) {
        return;
    }
    let stay = draft.time([25_000, 90_000]);
    for step in [
        Step::Settle { within: None },
        Step::Token(Project::Other),
        Step::Wait(stay),
        Step::Token(Project::Own),
    ] {
        draft.push(step);
    }
}
