//! `served` and `no-leak` for one Service: every setting that it asks for, against what the cloud holds.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;
use lbsim_fakecloud::model::cloud::Protocol;
use uuid::Uuid;

use super::inventory::{Balancer, Inventory, Listener, Pool, publishes};
use super::nodes::server_of;
use super::targets::{Bounds, Selection, Targets};
use super::wanted::{self, Wanted, WantedPort, WantedVip};
use crate::checks::explained::{Cause, Reason, Trouble};
use crate::checks::settled::Assessment;
use crate::journal::{Origin, View};
use crate::model::checks::{NO_LEAK, SERVED};
use crate::model::objects::{Ingress, Service};
use crate::model::{Port, Violation, listed};

/// Inferred from OpenStack Octavia, which refuses less.
const UDP_DELAY_MIN: u32 = 3;

/// By pool, the members' addresses.
pub type Memberships = BTreeMap<Uuid, BTreeSet<IpAddr>>;

pub struct Audit<'a> {
    pub view: &'a View,
    pub cloud: &'a Inventory,
    pub service: &'a Arc<Service>,
    pub has_ip_mode: bool,
    pub address_quota: Option<usize>,
    /// How the pools were just before the scenario's latest edit, where that is known.
    pub members_before: Option<&'a Memberships>,
}

impl Audit<'_> {
    /// Each check is made whatever the other finds, as that one may be waived.
    pub fn run(&self, Assessment { violations, troubles, .. }: &mut Assessment) {
        let balancers = self.cloud.balancers_of(self.service);
        let trouble = |reason, cause| Trouble { service: self.service.clone(), reason, cause };
        let wanted = Wanted::read(self.service, self.view);
        let nodes = self.view.nodes.values().map(AsRef::as_ref);
        let selection = Selection::new(nodes, self.cloud, self.service, &wanted);
        troubles.extend(self.remarks(&balancers).into_iter().map(|reason| trouble(reason, Cause::Service)));
        let conflicts =
            [self.taken_uuid(), self.contradiction(&balancers, &wanted), self.exposure(&balancers, &wanted)];
        let flaws: Vec<Reason> =
            wanted.flaws.iter().cloned().chain(conflicts.into_iter().flatten()).collect();
        if !flaws.is_empty() {
            // It may be frozen on its way to the load balancer that it names, with or without its status.
            let is_moving = balancers.first().is_some_and(|first| self.is_taking_over(first));
            let mut extras = balancers.iter().skip(1 + usize::from(is_moving));
            let extra = extras.find(|extra| !publishes(self.service, extra));
            violations.extend(extra.map(|extra| self.duplicate(extra)));
            // `reachable` and `restricted` judge the rest. A flaw excuses no port of a load balancer that is in use.
            let shown = balancers.iter().find(|own| publishes(self.service, own)).or(balancers.first());
            let is_built = shown.is_some_and(|own| {
                publishes(self.service, own)
                    || wanted.hostname.is_some() && !self.cloud.listeners(own).is_empty()
            });
            let unbuilt: Vec<Port> =
                self.service.ports().map(|(port, _)| port).filter(|_| !is_built).collect();
            troubles.extend(
                flaws.into_iter().map(|flaw| trouble(flaw.stopping(unbuilt.clone()), Cause::Service)),
            );
            let others = match shown {
                Some(balancer) => self.shortfalls(balancer, &wanted, &selection),
                None => self.obstacles(&wanted, &selection),
            };
            return troubles
                .extend(others.into_iter().map(|reason| trouble(reason.optional(), Cause::World)));
        }
        violations.extend(balancers.get(1).map(|extra| self.duplicate(extra)));
        let (judged, reasons) = match balancers.first() {
            Some(balancer) => (
                self.check_balancer(balancer, &wanted, &selection),
                self.shortfalls(balancer, &wanted, &selection),
            ),
            None => {
                let obstacles = self.obstacles(&wanted, &selection);
                (self.check_unbuilt(&obstacles), obstacles)
            }
        };
        violations.extend(judged.err());
        troubles.extend(reasons.into_iter().map(|reason| trouble(reason, Cause::World)));
        violations.extend(balancers.first().and_then(|balancer| self.idle_pool(balancer)));
    }

    /// What is true to warn of, although the Service is served as it asks.
    fn remarks(&self, balancers: &[&Balancer]) -> Vec<Reason> {
        let mut pools = balancers.iter().flat_map(|own| self.cloud.pools(own));
        let is_deaf = pools.any(|pool| {
            pool.protocol == "udp" && self.cloud.monitor(pool).is_some_and(|it| it.kind == "tcp")
        });
        let monitor = (is_deaf || wanted::has_own_monitor(self.service)).then(|| "monitor".to_owned());
        let keys = self.service.metadata.annotations.keys().filter(|key| wanted::is_unknown(key)).cloned();
        keys.chain(wanted::misspelt_keys(self.service))
            .chain(wanted::idle_keys(self.service, self.has_ip_mode))
            .chain(monitor)
            .map(|clue| Reason::new("it may have no effect", [clue]).optional())
            .collect()
    }

    /// Whether the Service names this load balancer, which was not made for it.
    fn is_taking_over(&self, balancer: &Balancer) -> bool {
        let is_handed_over =
            self.cloud.balancers.get(&balancer.uuid).is_some_and(|(_, origin)| *origin == Origin::HandedOver);
        wanted::named_uuid(self.service) == Some(balancer.uuid)
            && (is_handed_over || !balancer.marks().any(|mark| mark == self.service.metadata.uid))
    }

    fn taken_uuid(&self) -> Option<Reason> {
        let uuid = wanted::named_uuid(self.service).filter(|uuid| self.cloud.balancers.contains_key(uuid))?;
        let is_own = self.cloud.holders.get(&uuid).is_some_and(|holder| Arc::ptr_eq(holder, self.service));
        (!is_own || self.is_of_another_cluster(&self.cloud.balancers.get(&uuid)?.0)).then(|| {
            Reason::new(format_args!("it names load balancer {uuid}, which is someone else's"), [uuid])
        })
    }

    /// A controller cannot know that the cluster in a tag is no more, so it may leave such a load balancer alone.
    fn is_of_another_cluster(&self, balancer: &Balancer) -> bool {
        let is_known = |uid: &str| self.view.services.values().any(|service| service.metadata.uid == uid);
        balancer.tags.keys().any(|key| key.contains("cluster"))
            && balancer.is_marked()
            && !balancer.marks().any(is_known)
            && !publishes(self.service, balancer)
    }

    /// Two of its annotations cannot both be met, and it has not got as far as showing the load balancer that it names.
    fn contradiction(&self, balancers: &[&Balancer], wanted: &Wanted) -> Option<Reason> {
        let (named, zone) = (balancers.first()?, wanted.zone?);
        let text = format!("it names load balancer {}, which is not in zone {zone}", named.uuid);
        (balancers.len() > 1 && named.zone.slug != zone && !publishes(self.service, named))
            .then(|| Reason::new(text, [zone, &named.uuid.to_string()]))
    }

    /// A load balancer cannot give up its public address, so it has to be closed.
    fn exposure(&self, balancers: &[&Balancer], wanted: &Wanted) -> Option<Reason> {
        let is_public = balancers.first()?.vip_addresses.iter().any(|vip| self.cloud.is_public(vip));
        let reason = Reason::new("it asks for a private address, and has a public one", ["vip-addresses"]);
        (is_public && !wanted.vips.is_empty()).then(|| reason.stopping_everything())
    }

    fn duplicate(&self, extra: &Balancer) -> Violation {
        let expected = format!("one load balancer for service {}", self.service.name());
        Violation::new(NO_LEAK, expected, format!("another one, {}", extra.uuid))
            .about("POST /v1/load-balancers ")
    }

    fn check_unbuilt(&self, obstacles: &[Reason]) -> Result<(), Violation> {
        if obstacles.iter().all(|reason| reason.is_optional) {
            return Err(self.unserved("a load balancer", "none"));
        }
        self.same("in its status", "none".into(), listed(self.service.ingress()))
    }

    /// Why no load balancer can or should be created.
    fn obstacles(&self, wanted: &Wanted, selection: &Selection) -> Vec<Reason> {
        let Some(zone) = wanted.zone.or_else(|| selection.only_zone()) else {
            let clues = ["zone", "node", "selector"];
            return vec![Reason::new("its zone is unknown, as no nodes of one zone are selected", clues)];
        };
        let public_v4 = |vip: &&_| self.cloud.is_public(vip) && vip.address.is_ipv4();
        let vips = || self.cloud.balancers.values().flat_map(|(balancer, _)| &balancer.vip_addresses);
        let floating_v4 = self.cloud.floating_ips.iter().filter(|ip| ip.network.addr().is_ipv4());
        let is_public = wanted.vips.is_empty();
        let is_available = |vip: &WantedVip| {
            let taken =
                self.cloud.servers.values().flat_map(|server| server.private_addresses()).chain(vips());
            let mut taken = taken.map(|taken| taken.address);
            self.cloud.subnets.get(&vip.subnet).is_some_and(|(subnet, its_zone)| {
                its_zone == zone && vip.address.is_none_or(|a| subnet.has_host(a) && !taken.any(|t| t == a))
            })
        };
        let held = vips().filter(public_v4).count() + floating_v4.count();
        let obstacles = [
            (
                !["rma1", "lpg1"].contains(&zone),
                Reason::new(format_args!("there is no zone {zone}"), ["zone"]),
            ),
            (
                wanted.flavor != "lb-standard",
                Reason::new(format_args!("there is no {}", wanted.flavor), ["flavor"]),
            ),
            (
                !wanted.vips.iter().all(is_available),
                Reason::new("an address that it asks for is not to be had", ["vip", "subnet"]),
            ),
            (
                is_public && self.address_quota.is_some_and(|most| held >= most),
                Reason::new("the address quota is used up", ["quota"]),
            ),
        ];
        let floating =
            wanted.floating_ips.iter().filter_map(|own| self.floating_ip_obstacle(*own, zone, is_public));
        let about_nodes = selection.targets(zone, wanted).reasons.into_iter().map(Reason::optional);
        let obstacles = obstacles.into_iter().filter_map(|(applies, reason)| applies.then_some(reason));
        obstacles.chain(floating).chain(about_nodes).collect()
    }

    fn floating_ip_obstacle(&self, network: IpNet, zone: &str, is_public: bool) -> Option<Reason> {
        let because = |text: String| Some(Reason::new(text, [network.addr()]));
        let Some(ip) = self.cloud.floating_ips.iter().find(|ip| ip.network == network) else {
            return because(format!("there is no floating IP {network}"));
        };
        let holder = ip.load_balancer.as_ref().and_then(|balancer| self.cloud.holders.get(&balancer.uuid));
        let rival =
            holder.filter(|holder| !Arc::ptr_eq(holder, self.service) && !wanted::gives_up(holder, network));
        if let Some(rival) = rival {
            because(format!("service {} holds floating IP {network}", rival.name()))
        } else if self.cloud.serves_elsewhere(ip) {
            because(format!("floating IP {network} serves another cluster"))
        } else if !is_public || ip.region.as_ref().is_some_and(|region| !zone.starts_with(&region.slug)) {
            because(format!("floating IP {network} cannot point at its load balancer"))
        } else {
            None
        }
    }

    /// What a Service with a load balancer asks for and cannot have.
    fn shortfalls(&self, balancer: &Balancer, wanted: &Wanted, selection: &Selection) -> Vec<Reason> {
        let floating = self.unassigned(balancer, wanted).filter_map(|(_, obstacle)| obstacle);
        let about_nodes = selection.targets(&balancer.zone.slug, wanted).reasons;
        about_nodes.into_iter().chain(floating).chain(self.refused_change(balancer, wanted)).collect()
    }

    fn check_balancer(
        &self,
        balancer: &Balancer,
        wanted: &Wanted,
        selection: &Selection,
    ) -> Result<(), Violation> {
        let Targets { bounds, .. } = selection.targets(&balancer.zone.slug, wanted);
        let about = |violation: Violation| violation.about(balancer.uuid);
        for port in &wanted.ports {
            self.check_port(balancer, wanted, port, bounds.as_ref()).map_err(about)?;
        }
        self.check_no_other_port(balancer, wanted).map_err(about)?;
        self.same("as its load balancer's name", wanted.name.unwrap_or(&balancer.name), &balancer.name)
            .map_err(about)?;
        if let Some((network, _)) = self.unassigned(balancer, wanted).find(|(_, obstacle)| obstacle.is_none())
        {
            return Err(self
                .unserved(format!("floating IP {network}"), "it points elsewhere")
                .about(network.addr()));
        }
        self.same(
            "in its status",
            listed(self.wanted_status(balancer, wanted)),
            listed(self.service.ingress()),
        )
    }

    fn wanted_status(&self, balancer: &Balancer, wanted: &Wanted) -> Vec<Ingress> {
        let ip_mode = self.has_ip_mode.then(|| wanted.ip_mode.to_owned());
        match wanted.hostname {
            Some(hostname) => vec![Ingress { hostname: Some(hostname.into()), ..Ingress::default() }],
            None => balancer
                .addresses()
                .map(|ip| Ingress {
                    ip: Some(ip),
                    hostname: None,
                    ip_mode: ip_mode.clone(),
                    ports: Vec::new(),
                })
                .collect(),
        }
    }

    fn refused_change(&self, balancer: &Balancer, wanted: &Wanted) -> Option<Reason> {
        let found = &balancer.vip_addresses;
        let vips_match = match wanted.vips.len() {
            0 => found.iter().all(|vip| self.cloud.is_public(vip)),
            count => {
                let mut pairs = wanted.vips.iter().zip(found);
                count == found.len()
                    && pairs
                        .all(|(w, f)| w.subnet == f.subnet.uuid && w.address.is_none_or(|a| a == f.address))
            }
        };
        let matches = vips_match
            && wanted.flavor == balancer.flavor.slug
            && wanted.zone.is_none_or(|zone| zone == balancer.zone.slug);
        (!matches).then(|| {
            Reason::new(
                "its load balancer cannot change flavor, zone or addresses",
                ["flavor", "zone", "vip"],
            )
        })
    }

    /// The floating IPs that it lists and that point elsewhere, each with why it has to be so.
    fn unassigned(
        &self,
        balancer: &Balancer,
        wanted: &Wanted,
    ) -> impl Iterator<Item = (IpNet, Option<Reason>)> {
        let is_public = balancer.vip_addresses.iter().any(|vip| self.cloud.is_public(vip));
        let is_assigned = |network: &IpNet| {
            let mut same = self.cloud.floating_ips.iter().filter(|ip| ip.network == *network);
            same.any(|ip| ip.load_balancer.as_ref().is_some_and(|holder| holder.uuid == balancer.uuid))
        };
        let elsewhere = wanted.floating_ips.iter().copied().filter(move |network| !is_assigned(network));
        elsewhere
            .map(move |network| (network, self.floating_ip_obstacle(network, &balancer.zone.slug, is_public)))
    }

    fn check_port(
        &self,
        balancer: &Balancer,
        wanted: &Wanted,
        port: &WantedPort,
        targets: Option<&Bounds>,
    ) -> Result<(), Violation> {
        let label = label(port.protocol, port.port);
        let listener = self.cloud.listeners(balancer).iter().find(|listener| is_for(listener, port));
        let (listener, pool) = listener
            .and_then(|listener| Some((listener, self.cloud.pool_of(listener)?)))
            .ok_or_else(|| self.unserved(format!("a listener with a pool on {label}"), "none"))?;
        let has_family = |cidr: &&IpNet| {
            balancer.vip_addresses.iter().any(|vip| vip.address.is_ipv4() == cidr.addr().is_ipv4())
        };
        let cidrs: BTreeSet<&IpNet> = listener.allowed_cidrs.iter().collect();
        let protocol = if port.protocol == Protocol::Udp { "udp" } else { wanted.tcp_pool_protocol };
        let check = || {
            self.same(
                format_args!("as the sources allowed on {label}"),
                listed(wanted.allowed_cidrs.iter().filter(has_family)),
                listed(cidrs),
            )?;
            self.same(
                format_args!("as the timeouts on {label}"),
                listed(wanted.timeouts),
                listed(listener.timeouts()),
            )?;
            self.same(format_args!("as the algorithm on {label}"), wanted.algorithm, &pool.algorithm)?;
            self.same(format_args!("as the pool protocol on {label}"), protocol, &pool.protocol)?;
            self.check_members(pool, port, targets, &label)?;
            self.check_monitor(pool, wanted, port, &label)
        };
        check().map_err(|violation| violation.about(pool.uuid))
    }

    fn check_members(
        &self,
        pool: &Pool,
        port: &WantedPort,
        targets: Option<&Bounds>,
        label: &str,
    ) -> Result<(), Violation> {
        let members = self.cloud.members(pool);
        let present: BTreeSet<IpAddr> = members.iter().map(|member| member.address).collect();
        let targets = match (targets, self.members_before.and_then(|before| before.get(&pool.uuid))) {
            (Some((must, may)), _) => must | &(may & &present),
            // Those of nodes that are still there are all that it has to keep.
            (None, Some(before)) => {
                let servers = self.view.nodes.values().filter_map(|node| server_of(node, self.cloud));
                let lasting = servers.flat_map(|server| server.private_addresses()).map(|own| own.address);
                &(before & &lasting.collect()) | &present
            }
            (None, None) => present,
        };
        let describe = |address: IpAddr, port: u16, monitor_port: u16, enabled: bool| {
            let probed =
                if monitor_port == port { String::new() } else { format!(" (probed on {monitor_port})") };
            format!(
                "{}{probed}{}",
                std::net::SocketAddr::new(address, port),
                if enabled { "" } else { " (disabled)" }
            )
        };
        let expected: BTreeSet<_> = targets
            .iter()
            .map(|address| describe(*address, port.node_port, port.monitor_port, true))
            .collect();
        let found: BTreeSet<_> = (members.iter())
            .map(|m| {
                describe(m.address, m.protocol_port, m.monitor_port.unwrap_or(m.protocol_port), m.enabled)
            })
            .collect();
        self.same(format_args!("as the members behind {label}"), listed(expected), listed(found))
    }

    fn check_monitor(
        &self,
        pool: &Pool,
        wanted: &Wanted,
        port: &WantedPort,
        label: &str,
    ) -> Result<(), Violation> {
        let monitor = self
            .cloud
            .monitor(pool)
            .ok_or_else(|| self.unserved(format!("a health monitor on {label}"), "none"))?;
        // Upstream gives a UDP pool a TCP monitor, so that will do as well.
        let default =
            if port.protocol == Protocol::Udp && monitor.kind != "tcp" { "udp-connect" } else { "tcp" };
        // No TCP port answers a UDP probe.
        let asked =
            wanted.monitor_type.filter(|kind| port.protocol == Protocol::Udp || *kind != "udp-connect");
        self.same(format_args!("as the monitor type on {label}"), asked.unwrap_or(default), &monitor.kind)?;
        let what = format_args!("as the monitor's delay, timeout and thresholds on {label}");
        let mut numbers = wanted.monitor_numbers;
        if monitor.kind == "udp-connect" {
            numbers[0] = numbers[0].max(UDP_DELAY_MIN);
        }
        self.same(what, listed(numbers), listed(monitor.numbers()))?;
        match &monitor.http {
            Some(http) => self.same(format_args!("as the HTTP check on {label}"), &wanted.http, http),
            None => Ok(()),
        }
    }

    fn check_no_other_port(&self, balancer: &Balancer, wanted: &Wanted) -> Result<(), Violation> {
        let listeners = self.cloud.listeners(balancer);
        if let Some(extra) =
            listeners.iter().find(|listener| !wanted.ports.iter().any(|port| is_for(listener, port)))
        {
            let found = format!("a listener on {}", label(extra.protocol, extra.protocol_port));
            return Err(self.unserved("only its own ports open", found));
        }
        Ok(())
    }

    fn idle_pool(&self, balancer: &Balancer) -> Option<Violation> {
        let listeners = self.cloud.listeners(balancer).iter();
        let used: BTreeSet<Uuid> =
            listeners.filter_map(|listener| Some(listener.pool.as_ref()?.uuid)).collect();
        let idle = self.cloud.pools(balancer).iter().find(|pool| !used.contains(&pool.uuid))?;
        let expected = format!("each pool of service {} serves a port", self.service.name());
        Some(
            Violation::new(NO_LEAK, expected, format!("pool {} has no listener", idle.name)).about(idle.uuid),
        )
    }

    fn same<T: PartialEq + Display>(
        &self,
        what: impl Display,
        expected: T,
        found: T,
    ) -> Result<(), Violation> {
        if expected == found { Ok(()) } else { Err(self.unserved(format_args!("{expected} {what}"), found)) }
    }

    fn unserved(&self, expected: impl Display, found: impl Display) -> Violation {
        let meta = &self.service.metadata;
        let violation =
            Violation::new(SERVED, format_args!("service {} has {expected}", self.service.name()), found);
        violation.about(format_args!("/services/{}", meta.name)).about(&meta.uid)
    }
}

fn is_for(listener: &Listener, port: &WantedPort) -> bool {
    (listener.protocol, listener.protocol_port) == (port.protocol, port.port)
}

pub fn label(protocol: Protocol, port: u16) -> String {
    format!("{port}/{}", if protocol == Protocol::Udp { "udp" } else { "tcp" })
}
