//! The right outcome on cloudscale, under one scenario's controller settings.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::inventory::{Balancer, Inventory, Subnet, parent_of, publishes, read, server_uuid};
use super::served::{Audit, Memberships};
use super::targets::Selection;
use super::touched::PoolPorts;
use super::wanted::{self, Wanted};
use super::{foreign, nodes, outline};
use crate::checks::duties::Duties;
use crate::checks::explained::{Cause, Reason, Trouble};
use crate::checks::settled::Assessment;
use crate::checks::traffic::{self, Place, Restriction};
use crate::checks::{AddressRules, Check, Claims, Exemptions, Rules, TrafficRules};
use crate::journal::{Event, Origin, View};
use crate::model::checks::NO_LEAK;
use crate::model::objects::{Node, Service};
use crate::model::{Scenario, ServiceName, Violation, text};

pub struct CloudscaleRules {
    duties: Duties,
    has_ip_mode: bool,
    address_quota: Option<usize>,
    last_settled: Mutex<Option<Settled>>,
    pool_ports: Mutex<PoolPorts>,
}

struct Settled {
    edit_count: usize,
    last_drift: Option<usize>,
    members: Memberships,
}

impl CloudscaleRules {
    pub fn new(scenario: &Scenario, kubernetes_minor: u32) -> Self {
        Self {
            duties: Duties::read(&scenario.controller.args),
            has_ip_mode: kubernetes_minor >= 30,
            address_quota: scenario.cloud.address_quota,
            last_settled: Mutex::default(),
            pool_ports: Mutex::default(),
        }
    }

    fn live_services<'a>(&self, view: &'a View) -> Vec<&'a Arc<Service>> {
        view.services.values().filter(|service| self.serves(service)).collect()
    }

    fn inventory(&self, view: &View) -> Inventory {
        Inventory::read(view, &self.live_services(view))
    }
}

impl Claims for CloudscaleRules {
    fn claims(&self, service: &Service) -> bool {
        self.duties.claims(service)
    }

    fn cleans_up_unclaimed(&self, service: &Service) -> bool {
        self.duties.cleans_up_unclaimed(service)
    }

    fn initialises_nodes(&self) -> bool {
        self.duties.initialises_nodes
    }

    fn server_may_exist(&self, node: &Node, view: &View) -> bool {
        server_uuid(node).is_none_or(|uuid| view.resource("servers", &uuid.to_string()).is_some())
    }
}

impl AddressRules for CloudscaleRules {
    fn selects_another_address(&self, before: &Service, after: &Service) -> bool {
        wanted::named_uuid(after).is_some_and(|uuid| wanted::named_uuid(before) != Some(uuid))
    }

    fn addresses_of(&self, collection: &str, resource: &Value) -> Vec<IpAddr> {
        let balancer = Balancer::deserialize(resource).ok().filter(|_| collection == "load-balancers");
        balancer.iter().flat_map(Balancer::addresses).collect()
    }

    fn addresses_behind_hostname(&self, service: &Service, view: &View) -> Vec<IpAddr> {
        self.inventory(view).balancers_of(service).into_iter().take(1).flat_map(Balancer::addresses).collect()
    }

    fn is_public(&self, address: IpAddr, view: &View) -> bool {
        let mut private = view.resources("subnets").map(|own| read::<Subnet>("subnets", &own.value).cidr);
        !private.any(|subnet| subnet.contains(&address))
    }
}

impl TrafficRules for CloudscaleRules {
    fn restriction(&self, service: &Service, view: &View) -> Restriction {
        wanted::restriction(service, view)
    }

    fn eligible<'a>(&self, service: &Service, mut nodes: Vec<&'a Node>, view: &View) -> Vec<&'a Node> {
        let (cloud, wanted) = (self.inventory(view), Wanted::read(service, view));
        let balancers = cloud.balancers_of(service);
        let shown = balancers.iter().find(|own| publishes(service, own)).or(balancers.first());
        let zone = shown.map_or("", |own| &own.zone.slug);
        nodes.retain(|node| {
            let alone = Selection::new([*node].into_iter(), &cloud, service, &wanted);
            alone.within_reach(zone, &wanted).any(|(_, addresses)| !addresses.is_empty())
        });
        nodes
    }

    /// A listener cannot change its pool, nor a pool its algorithm or protocol. A monitor cannot change its kind, and a
    /// new one takes every member out of rotation until it has passed them.
    fn forces_gap(&self, before: &Service, after: &Service) -> bool {
        let fixed = ["pool-algorithm", "pool-protocol", "health-monitor-type", "health-monitor-http"];
        fixed
            .into_iter()
            .filter(|suffix| wanted::is_readable(after, suffix))
            .any(|suffix| wanted::annotation(before, suffix) != wanted::annotation(after, suffix))
            || before.spec.health_check_node_port != after.spec.health_check_node_port
    }

    fn leaves_routing_to_user(&self, service: &Service, _: &View) -> bool {
        wanted::has_own_monitor(service)
    }

    fn touched_by(&self, event: &Event, before: &View) -> Option<Vec<Place>> {
        let Event::Cloud(change) = event else { return traffic::touched_by(event) };
        self.pool_ports.lock().touched_by(change, before)
    }
}

impl Rules for CloudscaleRules {
    fn own_checks(&self, _: &Exemptions) -> Vec<Box<dyn Check>> {
        vec![Box::new(foreign::ForeignResources::new(self.duties.clone()))]
    }

    fn assess(&self, view: &View) -> Assessment {
        let services = self.live_services(view);
        let cloud = &Inventory::read(view, &services);
        let mut assessment = Assessment::default();
        for node in view.nodes.values() {
            if self.duties.initialises_nodes {
                assessment.violations.extend(nodes::check_initialised(node, cloud).err());
            }
            if self.duties.retires_nodes {
                assessment.violations.extend(nodes::check_life_cycle(node, cloud).err());
            }
        }
        // After several edits in a row, which members there were to keep depends on timing.
        let last_settled = self.last_settled.lock();
        let members_before = (last_settled.as_ref())
            .filter(|then| {
                view.edit_count <= then.edit_count + 1
                    && then.last_drift == view.last_drift.map(|(seq, _)| seq)
            })
            .map(|then| &then.members);
        let Self { has_ip_mode, address_quota, .. } = *self;
        for service in services.iter().copied() {
            Audit { view, cloud, service, has_ip_mode, address_quota, members_before }.run(&mut assessment);
        }
        assessment.orphans.extend(stray_balancers(cloud).chain(stray_floating_ips(view, cloud)));
        assessment.orphans.extend(unreturned_balancers(view, cloud));
        if !view.nodes.values().any(|node| nodes::server_of(node, cloud).is_some()) {
            // A controller may rightly write nothing, if it says why.
            let reason = Reason::new("no node's server is in the project", ["node"]).stopping_everything();
            let trouble = |service: &Arc<Service>| Trouble {
                service: service.clone(),
                reason: reason.clone(),
                cause: Cause::World,
            };
            assessment.troubles.extend(services.into_iter().map(trouble));
            (assessment.violations, assessment.is_unproven) = (Vec::new(), true);
        }
        assessment
    }

    fn settled(&self, view: &View) {
        let cloud = self.inventory(view);
        let pools = cloud.balancers.values().flat_map(|(balancer, _)| cloud.pools(balancer));
        let members =
            pools.map(|pool| (pool.uuid, cloud.members(pool).iter().map(|m| m.address).collect())).collect();
        let settled =
            Settled { edit_count: view.edit_count, last_drift: view.last_drift.map(|(seq, _)| seq), members };
        *self.last_settled.lock() = Some(settled);
    }

    fn outline(&self, view: &View) -> BTreeMap<ServiceName, Vec<String>> {
        let cloud = self.inventory(view);
        self.live_services(view)
            .into_iter()
            .map(|service| (service.name(), outline::describe(service, &cloud)))
            .collect()
    }
}

fn stray_balancers(cloud: &Inventory) -> impl Iterator<Item = Violation> {
    let made = cloud.balancers.values().filter(|(_, origin)| *origin == Origin::Controller);
    made.filter(|(balancer, _)| !cloud.holders.contains_key(&balancer.uuid)).map(|(balancer, _)| {
        let found = format!("{} serves none", balancer.uuid);
        let violation = Violation::new(NO_LEAK, "each load balancer serves a live Service", found);
        violation.about(balancer.uuid).about(&balancer.name)
    })
}

/// Those that others made, which serve no Service and still have a pool of the controller's.
fn unreturned_balancers(view: &View, cloud: &Inventory) -> impl Iterator<Item = Violation> {
    let made = view.resources("pools").filter(|pool| pool.origin == Origin::Controller);
    let parents: BTreeSet<uuid::Uuid> =
        made.filter_map(|pool| parent_of("pools", &pool.value)?.parse().ok()).collect();
    let lent = cloud
        .balancers
        .values()
        .filter(move |(own, origin)| *origin != Origin::Controller && parents.contains(&own.uuid));
    lent.filter(|(balancer, _)| !cloud.holders.contains_key(&balancer.uuid)).map(|(balancer, _)| {
        let found = format!("those of {} serve none", balancer.uuid);
        Violation::new(NO_LEAK, "each pool that it made serves a live Service", found).about(balancer.uuid)
    })
}

fn stray_floating_ips(view: &View, cloud: &Inventory) -> impl Iterator<Item = Violation> {
    let made = view.resources("floating-ips").filter(|ip| ip.origin == Origin::Controller);
    let serves = |ip: &Value| {
        let holder =
            text(&ip["load_balancer"]["uuid"]).parse().ok().and_then(|uuid| cloud.holders.get(&uuid));
        let network = text(&ip["network"]).parse().ok();
        holder.zip(network).is_some_and(|(service, network)| wanted::floating_ips(service).contains(&network))
    };
    made.filter(move |ip| !serves(&ip.value)).map(|ip| {
        let found = format!("{} serves none", text(&ip.value["network"]));
        Violation::new(NO_LEAK, "each floating IP that it made serves a live Service", found)
            .about("/floating-ips")
    })
}
