//! Decides which load balancer a Service gets, and which go.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use super::action::Listener;
use super::inventory::{RELEASED, orphan_mark};
use super::routes::{Targets, pool_name, route};
use super::{Action, BALANCER_ID, BALANCER_METRO, Observed, State};
use crate::node::Node;
use crate::providers::equinix::api::lbaas::{Balancer, Kind};
use crate::providers::equinix::elastic::request::{ASSIGNED, is_assigned};
use crate::providers::equinix::provider::{Plan, Resource};
use crate::providers::equinix::{source_ranges, tags};
use crate::service::endpoints::{PodNodes, Readiness};
use crate::service::{Desired, Goal, Ingress, Next, OrphanMark, Service, ignored};

/// After this long, the wait for an address is worth a Warning.
const PATIENCE: Duration = Duration::from_mins(5);

/// For a Service that is leaving, `plan` has emptied the status already.
pub fn decide(desired: &Desired, observed: &Observed, state: &State, plan: &mut Plan) {
    plan.presumed_gone.extend(observed.missing.iter().cloned().map(Resource::Balancer));
    match &desired.goal {
        Goal::Serve(service) => plan.next = serve(desired, service, observed, state, plan),
        Goal::Release(_) | Goal::Collect => {
            observed.own.balancers.iter().for_each(|balancer| delete(balancer, observed, plan));
            let pools: Vec<_> = observed.own.pools.iter().map(|pool| pool.id.clone()).collect();
            if !pools.is_empty() {
                plan.act(Action::Remove(Kind::Pool, pools).into());
            }
        }
        Goal::Keep(None) => {}
        Goal::Keep(Some(mark)) => {
            let lacks_mark =
                |it: &&Balancer| ![Some(*mark), Some(OrphanMark::Release)].contains(&orphan_mark(it));
            for balancer in
                observed.own.balancers.iter().filter(|it| observed.is_usable(it)).filter(lacks_mark)
            {
                let name = format!("{}:{}", observed.name, tags::orphan_tag(mark));
                plan.act(Action::Rename { id: balancer.id.clone(), name }.into());
            }
        }
    }
}

fn delete(balancer: &Balancer, observed: &Observed, plan: &mut Plan) {
    let (id, seen) = (balancer.id.clone(), balancer.name.clone());
    let released =
        if seen.ends_with(RELEASED) { seen.clone() } else { format!("{}{RELEASED}", observed.name) };
    plan.act(Action::Delete { id, seen, released }.into());
}

fn serve(desired: &Desired, service: &Service, observed: &Observed, state: &State, plan: &mut Plan) -> Next {
    let named = service.metadata.annotation(BALANCER_ID);
    let stranger =
        observed.others.balancers.iter().find(|it| observed.lent.is_none() && Some(&*it.id) == named);
    let refusal = stranger.map(|Balancer { id, .. }| {
        format!("{BALANCER_ID} is {id:?}, a load balancer that was not made for this Service: remove the annotation")
    });
    let refusal = refusal.or((!service.has_ipv4()).then(|| ignored::ONLY_IPV6.into()));
    let Some(balancer) = find(service, observed, state) else {
        let shown = stranger.map_or(&[][..], |stranger| &stranger.ips);
        withdraw_unless(service, shown, plan);
        let next = refusal.map_or_else(|| create(desired, service, observed, plan), Next::Refuse);
        observed.own.balancers.iter().for_each(|going| delete(going, observed, plan));
        return next;
    };
    if observed.lent.is_none() && *state != State::Holding(balancer.id.clone()) {
        plan.act(Action::Enter(State::Holding(balancer.id.clone())).into());
    }
    if refusal.is_none() {
        let metro = observed.location.map(|location| location.metro);
        plan.annotate(service, &[(BALANCER_ID, Some(&balancer.id)), (BALANCER_METRO, metro)]);
    }
    let mut listeners = listeners(service, observed, plan);
    if let Some(why) = source_ranges::requested(service).unenforceable() {
        plan.warn(&why);
        listeners.clear();
    }
    let local = observed.pods.as_ref().and_then(|pods| local_targets(desired, observed, pods));
    if service.is_local() && local.is_none() {
        let why = match observed.pods {
            Some(_) => "no eligible Node has a pod",
            None => "the controller may not list EndpointSlices",
        };
        plan.warn(&format!(
            "spec.externalTrafficPolicy is Local, but {why}, so Nodes without one get traffic too"
        ));
    }
    let targets = local.unwrap_or_else(|| targets(desired, observed));
    warn_of_limits(service, &targets, plan);
    let is_complete = route(desired, observed, balancer, &listeners, &targets, plan);
    if balancer.ips.is_empty() {
        withdraw_unless(service, &[], plan);
        if desired.waited >= PATIENCE {
            plan.warn(&format!("the load balancer {} still has no address", balancer.id));
        }
        return Next::Wait(desired.next_poll(desired.now));
    }
    let ingress = balancer.ips.iter().map(|ip| Ingress { ip: Some(ip.clone()), ..Ingress::default() });
    plan.publish(service, ingress.collect());
    if observed.lent.is_none() && orphan_mark(balancer).is_some() {
        let adopt = Action::Rename { id: balancer.id.clone(), name: observed.name.clone() };
        plan.act(adopt.into());
    }
    for twin in observed.own.balancers.iter().filter(|other| is_complete && other.id != balancer.id) {
        delete(twin, observed, plan);
    }
    refusal.map_or(Next::Done, Next::Refuse)
}

/// The lent load balancer, else the annotated one, else another that was made for the Service.
fn find<'a>(service: &Service, observed: &'a Observed, state: &State) -> Option<&'a Balancer> {
    if let Some(id) = &observed.lent {
        return observed.others.balancers.iter().find(|balancer| balancer.id == *id);
    }
    let usable = observed.own.balancers.iter().filter(|balancer| observed.is_usable(balancer));
    usable.min_by_key(|balancer| {
        let is_shown = shown(service).any(|ip| balancer.ips.contains(ip));
        let is_named = service.metadata.annotation(BALANCER_ID) == Some(&balancer.id);
        (!is_shown, !is_named, *state != State::Holding(balancer.id.clone()))
    })
}

fn shown(service: &Service) -> impl Iterator<Item = &String> {
    service.ingress().iter().filter_map(|ingress| ingress.ip.as_ref())
}

/// Empties a status that leads nowhere. After a change of mode, the Elastic IP may still serve.
fn withdraw_unless(service: &Service, working: &[String], plan: &mut Plan) {
    let works = |ip: &String| working.contains(ip) || service.metadata.annotation(ASSIGNED) == Some(ip);
    if !shown(service).any(works) {
        plan.publish(service, Vec::new());
    }
}

fn create(desired: &Desired, service: &Service, observed: &Observed, plan: &mut Plan) -> Next {
    // Nothing can take the place of the control plane's load balancer, as clients know its address.
    if let Some(id) = &observed.lent {
        return Next::Refuse(format!("the load balancer {id:?} in loadBalancerID does not exist"));
    }
    let Some(location) = observed.location else { return Next::Done };
    if listeners(service, observed, plan).is_empty() {
        return plan.warnings.pop().map_or(Next::Done, |why| Next::Refuse(why.message().into()));
    }
    let create = Action::Create { name: observed.name.clone(), location };
    match desired.refusal(&create) {
        // One that is on its way out may be what fills the quota.
        Some(_) if !observed.own.balancers.is_empty() => Next::Wait(desired.next_poll(desired.now)),
        Some(why) => Next::Refuse(why.into()),
        None => {
            plan.act(create.into());
            Next::Again
        }
    }
}

/// The ports that can be served. Each other gets a Warning. Of two with one number, the one that has a pool stays.
fn listeners(service: &Service, observed: &Observed, plan: &mut Plan) -> Vec<Listener> {
    let mut ports: Vec<_> = service.spec.ports.iter().collect();
    let built: BTreeSet<_> =
        observed.own.pools.iter().map(|pool| (&*pool.name, pool.protocol.to_uppercase())).collect();
    ports.sort_by_cached_key(|port| {
        let is_built = built.contains(&(&pool_name(&observed.name, port.port), port.protocol.clone()));
        (!is_built, port.protocol != "TCP")
    });
    let (mut all, mut numbers) = (Vec::new(), BTreeSet::new());
    for port in ports {
        let why = match &*port.protocol {
            "TCP" | "UDP" if port.node_port == 0 => "which has no nodePort",
            "TCP" | "UDP" if !numbers.insert(port.port) => {
                "but a load balancer takes each port number only once"
            }
            protocol @ ("TCP" | "UDP") => {
                let protocol = if protocol == "TCP" { "tcp" } else { "udp" };
                all.push(Listener { number: port.port, protocol, node_port: port.node_port });
                continue;
            }
            _ => "but a load balancer takes only TCP and UDP",
        };
        plan.warn(&format!("spec.ports has {}/{}, {why}", port.port, port.protocol));
    }
    all
}

fn addresses<'a>(nodes: impl Iterator<Item = &'a Arc<Node>>) -> BTreeSet<Ipv4Addr> {
    let external =
        nodes.flat_map(|node| &node.status.addresses).filter(|address| address.kind == "ExternalIP");
    external.filter_map(|address| address.address.parse().ok()).collect()
}

/// The Nodes with a ready pod, or else with a draining one. One that is being scaled down still serves its own.
fn local_targets(desired: &Desired, observed: &Observed, pods: &PodNodes) -> Option<Targets> {
    let with = |readiness| {
        addresses(desired.nodes.all.iter().filter(|node| {
            pods.get(&node.metadata.name) == Some(&readiness)
                && node.is_ready()
                && !node.is_excluded()
                && !node.spec.provider_id.is_empty()
                && observed.selector.matches(&node.metadata.labels)
        }))
    };
    [Readiness::Ready, Readiness::Draining]
        .into_iter()
        .map(with)
        .find(|all| !all.is_empty())
        .map(Targets::Exactly)
}

/// The load balancer has no health checks, so a Node that is not ready is a target only if none is.
fn targets(desired: &Desired, observed: &Observed) -> Targets {
    let selected =
        || desired.nodes.nodes.iter().filter(|node| observed.selector.matches(&node.metadata.labels));
    let ready = addresses(selected().filter(|node| node.is_ready()));
    let eligible = if ready.is_empty() { addresses(selected()) } else { ready };
    match eligible.is_empty() {
        true => Targets::PresentAmong(addresses(desired.nodes.all.iter())),
        false => Targets::Exactly(eligible),
    }
}

fn warn_of_limits(service: &Service, targets: &Targets, plan: &mut Plan) {
    if matches!(targets, Targets::PresentAmong(_)) {
        plan.warn("no eligible Node has an IPv4 ExternalIP, so the load balancer keeps the targets it has");
    }
    if !service.spec.load_balancer_ip.is_empty() && !is_assigned(service) {
        plan.warn("spec.loadBalancerIP has no effect: the load balancer gets an address of its own");
    }
    let idle = [
        (service.has_affinity(), ignored::AFFINITY),
        (service.requires_dual_stack(), ignored::SECOND_FAMILY),
    ];
    idle.into_iter().filter(|(is_set, _)| *is_set).for_each(|(_, why)| plan.warn(why));
}
