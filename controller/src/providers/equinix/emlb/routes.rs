//! What to change so that a load balancer's ports lead to the Nodes. It adds before it removes, so that traffic always
//! has somewhere to go.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use super::action::{Link, Listener, Route};
use super::{Action, Observed};
use crate::providers::equinix::api::lbaas::{Balancer, Kind, Origin, Pool};
use crate::providers::equinix::provider::Plan;
use crate::service::Desired;

pub enum Targets {
    Exactly(BTreeSet<Ipv4Addr>),
    /// No Node is eligible, so each pool keeps those of its targets that are still some Node's.
    PresentAmong(BTreeSet<Ipv4Addr>),
}

pub fn pool_name(balancer: &str, number: u16) -> String {
    format!("{balancer}-pool-{number}")
}

pub fn port_name(balancer: &str, number: u16) -> String {
    format!("{balancer}-port-{number}")
}

/// Returns false if the API has refused a port what it needs. The others go on without it.
pub fn route(
    desired: &Desired,
    observed: &Observed,
    balancer: &Balancer,
    listeners: &[Listener],
    targets: &Targets,
    plan: &mut Plan,
) -> bool {
    let is_lent = observed.lent.is_some();
    let (mut positions, wanted) =
        (BTreeMap::new(), BTreeSet::from_iter(listeners.iter().map(|it| it.number)));
    for (position, port) in balancer.ports.iter().enumerate() {
        if wanted.contains(&port.number) && !positions.contains_key(&port.number) {
            positions.insert(port.number, (position, port));
        } else if !is_lent || port.name.starts_with(&observed.name) {
            let close = Action::Close { id: port.id.clone(), number: port.number };
            if desired.refusal(&close).is_none() {
                plan.act(close.into());
            }
        }
    }
    let pools = PoolIndex::new(observed);
    let (mut used, mut surplus, mut is_complete) = (BTreeSet::new(), Vec::new(), true);
    let mut detachments = Vec::new();
    for listener in listeners {
        let port = positions.get(&listener.number);
        let linked: Vec<_> =
            port.into_iter().flat_map(|(position, _)| balancer.pools_at(*position)).collect();
        let pool = pools.find(listener, &linked, &pool_name(&observed.name, listener.number), &used);
        used.extend(pool.map(|pool| pool.id.as_str()));
        let link = match port {
            Some(_) if pool.is_some_and(|pool| linked.contains(&&*pool.id)) => Link::Present,
            Some((_, port)) => Link::Attach(port.id.clone()),
            None => Link::NewPort,
        };
        let Origins { new, unwanted, has_working } = origins(observed, pool, listener, targets);
        let has_origins = has_working || !new.is_empty();
        if link != Link::Present || !new.is_empty() {
            let route = Action::Route(Route {
                balancer: balancer.id.clone(),
                prefix: observed.name.clone(),
                listener: *listener,
                pool: pool.map(|pool| pool.id.clone()),
                origins: new,
                link,
            });
            if desired.refusal(&route).is_none() {
                plan.act(route.into());
            } else {
                is_complete = false;
                used.extend(linked);
                surplus.extend(unwanted.into_iter().filter(|_| has_working));
                continue;
            }
        }
        surplus.extend(unwanted);
        if let Some((_, port)) = port.filter(|_| !is_lent && has_origins) {
            let foreign = observed.others.pools.iter().filter(|pool| linked.contains(&&*pool.id));
            let pools = Vec::from_iter(foreign.map(|pool| pool.id.clone()));
            detachments.extend((!pools.is_empty()).then(|| Action::Detach { port: port.id.clone(), pools }));
        }
    }
    detachments.into_iter().for_each(|detach| plan.act(detach.into()));
    let unused = observed.own.pools.iter().filter(|pool| !used.contains(pool.id.as_str()));
    for (kind, ids) in [(Kind::Origin, surplus), (Kind::Pool, unused.map(|pool| pool.id.clone()).collect())] {
        if !ids.is_empty() {
            plan.act(Action::Remove(kind, ids).into());
        }
    }
    is_complete
}

/// The pools that may be used: the Service's own, and on a lent load balancer the user's too.
struct PoolIndex<'a> {
    by_id: BTreeMap<&'a str, &'a Pool>,
    own_by_name: BTreeMap<&'a str, Vec<&'a Pool>>,
}

impl<'a> PoolIndex<'a> {
    fn new(observed: &'a Observed) -> Self {
        let mut own_by_name = BTreeMap::<_, Vec<_>>::new();
        observed.own.pools.iter().for_each(|pool| own_by_name.entry(&*pool.name).or_default().push(pool));
        let users = observed.others.pools.iter().filter(|_| observed.lent.is_some());
        let by_id = observed.own.pools.iter().chain(users).map(|pool| (&*pool.id, pool)).collect();
        Self { by_id, own_by_name }
    }

    /// The pool that the port leads to, ours first, else one that an earlier attempt left.
    fn find(
        &self,
        listener: &Listener,
        linked: &[&str],
        name: &str,
        used: &BTreeSet<&str>,
    ) -> Option<&'a Pool> {
        let fits =
            |pool: &&Pool| pool.protocol.eq_ignore_ascii_case(listener.protocol) && !used.contains(&*pool.id);
        let attached = linked.iter().filter_map(|id| self.by_id.get(id).copied()).filter(fits);
        let attached =
            attached.min_by_key(|pool| (pool.name != name, !self.own_by_name.contains_key(&*pool.name)));
        attached.or_else(|| self.own_by_name.get(name)?.iter().copied().find(fits))
    }
}

struct Origins {
    new: Vec<(String, Ipv4Addr)>,
    unwanted: Vec<String>,
    /// Whether one that is wanted is there already.
    has_working: bool,
}

fn origins(observed: &Observed, pool: Option<&Pool>, listener: &Listener, targets: &Targets) -> Origins {
    let present = pool.map_or(&[][..], |pool| &pool.origins);
    let mark = format!("-pool-{}-origin-", listener.number);
    let is_ours = |origin: &&Origin| observed.lent.is_none() || origin.name.contains(&mark);
    let mut missing = match targets {
        Targets::Exactly(all) => all.clone(),
        Targets::PresentAmong(known) => {
            let own = present.iter().filter(is_ours).filter_map(|origin| origin.target.parse().ok());
            own.filter(|target| known.contains(target)).collect()
        }
    };
    let (own, others): (Vec<_>, Vec<_>) = present.iter().partition(is_ours);
    let (mut unwanted, mut has_working) = (Vec::new(), false);
    for origin in others.into_iter().chain(own) {
        let works = origin.active && origin.port_number == listener.node_port;
        if works && origin.target.parse().is_ok_and(|target| missing.remove(&target)) {
            has_working = true;
        } else if is_ours(&origin) {
            unwanted.push(origin.id.clone());
        }
    }
    let taken: BTreeSet<_> = present.iter().map(|origin| &origin.name).collect();
    let names = (0..).map(|index| format!("{}{mark}{index}", observed.name));
    Origins { new: names.filter(|name| !taken.contains(name)).zip(missing).collect(), unwanted, has_working }
}
