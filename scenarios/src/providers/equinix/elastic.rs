//! `served` and `no-leak` in the BGP modes: which address each Service has, and what is reserved.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use lbsim_fakecloud::providers::equinix::metro_of;

use super::audit::{Audit, leak, quota, trouble, unserved};
use super::inventory::{Code, Made, Reservation};
use super::metallb::Config;
use super::settings::{Mode, Place, parse_address};
use super::{control_plane, nodes, peers, pools, tags};
use crate::checks::explained::{Cause, Reason, lack_of_ipv4};
use crate::checks::settled::Assessment;
use crate::checks::traffic::Restriction;
use crate::journal::{Origin, View};
use crate::model::checks::SERVED;
use crate::model::objects::Service;
use crate::model::{Violation, listed};

pub enum Standing {
    Served(IpAddr),
    /// It asks for the impossible, so whatever it had stays as it is.
    Invalid(Reason),
    Waiting(Reason),
}

pub type Standings<'a> = [(&'a Arc<Service>, Standing)];

pub fn assess(audit: &Audit, Assessment { violations, orphans, troubles, .. }: &mut Assessment) {
    let config = Config::read(audit.view, audit.history);
    let places = places_taken(audit, config.as_ref().ok());
    let mut judge = |service: &Arc<Service>| {
        let asked =
            unfit_families(audit, service).map_or_else(|| asked_address(audit, service), |it| Ok(Err(it)))?;
        let standing = match (asked, &config) {
            (Err(reason), _) => Standing::Invalid(reason),
            (Ok(_), Err(reason)) => Standing::Invalid(reason.clone()),
            (Ok(address), Ok(config)) => standing(audit, service, address, config, &places)?,
        };
        let reason = match &standing {
            Standing::Served(address) => check_reservation(audit, service, *address)?,
            Standing::Invalid(reason) | Standing::Waiting(reason) => Some(reason.clone()),
        };
        // A controller may meet this obstacle before the one that makes the Service invalid.
        let is_unreserved = matches!(standing, Standing::Invalid(_)) && service.ingress().is_empty();
        let earlier = is_unreserved.then(|| why_none_is_reserved(audit, service, &places)).flatten();
        let named = asked_address(audit, service)?.ok().flatten().filter(|_| is_unreserved);
        let taken = named.and_then(|address| contested(audit, service, address));
        let unreserved = named.filter(|address| audit.cloud.reservation_of(*address).is_none());
        let others = [
            asked_address(audit, service)?.err(),
            unfit_pool(audit, service, config.as_ref().ok()),
            unreserved.map(|address| in_no_reservation(address).optional()),
            named
                .filter(|_| places.len() >= audit.settings.max_prefix)
                .map(|_| at_prefix_limit(audit).optional()),
        ];
        let reasons = reason.into_iter().chain(earlier).chain(taken).chain(others.into_iter().flatten());
        let reasons = reasons.chain(why_unannounced(audit, service, config.as_ref().err()));
        troubles.extend(reasons.map(|reason| trouble(service, reason.stopping_everything(), Cause::World)));
        Ok(standing)
    };
    let mut standings = Vec::new();
    for &service in audit.services.iter().filter(|own| !is_left_to_metallb(audit, own, config.as_ref().ok()))
    {
        // The others are judged all the same, as this violation may be waived.
        let standing = judge(service).unwrap_or_else(|violation: Violation| {
            let standing = Standing::Invalid(Reason::new(&violation.found, [""]));
            violations.push(violation);
            standing
        });
        standings.push((service, standing));
    }
    violations.extend(check_prefix_limit(audit, config.as_ref().ok()).err());
    if let Ok(config) = &config {
        violations.extend(pools::check(audit, config, &standings).err());
        violations.extend(peers::check(audit, config, &standings).err());
    }
    orphans.extend(leaks(audit, &standings));
}

/// MetalLB itself picks and publishes the address of a Service that asks only for a pool of the user's, or that no
/// Elastic IP would suit.
fn is_left_to_metallb(audit: &Audit, service: &Service, config: Option<&Config>) -> bool {
    let asked = audit.settings.asked_pool(service);
    let mut pools = config.iter().flat_map(|config| &config.pools);
    audit.settings.address_fields(service) == [None, None]
        && (pools.any(|pool| pool.is_users && Some(&*pool.name) == asked)
            || unfit_families(audit, service).is_some() && is_auto_assigned(audit, service))
}

fn is_auto_assigned(audit: &Audit, service: &Service) -> bool {
    audit.settings.mode.uses_metallb()
        && audit.settings.address_fields(service) == [None, None]
        && !service.ingress().is_empty()
}

/// An Elastic IP is for IPv4, and MetalLB gives a Service an address of each of its families or none.
fn unfit_families(audit: &Audit, service: &Service) -> Option<Reason> {
    let needs_two = match audit.settings.mode {
        Mode::ConfigMap { .. } => service.spec.ip_families.len() == 2,
        Mode::Resources { .. } => service.requires_both_families(),
        _ => false,
    };
    lack_of_ipv4(service)
        .or(needs_two.then(|| Reason::new("it needs an IPv6 address too", ["ipFamil", "IPv6"])))
}

/// MetalLB refuses an address outside the pool that the Service asks for.
fn unfit_pool(audit: &Audit, service: &Service, config: Option<&Config>) -> Option<Reason> {
    let asked =
        audit.settings.asked_pool(service).filter(|asked| *asked != pools::name_for(audit, service))?;
    let mut named = audit.settings.address_fields(service).into_iter().flatten().filter_map(parse_address);
    let pool = config?.pools.iter().find(|pool| pool.name == asked);
    let fits = pool.is_some_and(|pool| named.all(|address| pool.covers(address)));
    (!fits).then(|| Reason::new(format_args!("MetalLB has no pool {asked} that suits it"), [asked, "pool"]))
}

/// What keeps an address of this Service's from every client, whatever the controller does about it.
fn why_unannounced(audit: &Audit, service: &Service, unusable: Option<&Reason>) -> Vec<Reason> {
    let devices = nodes::candidates(audit).filter_map(|node| audit.cloud.device_of(node));
    let metros: BTreeSet<&str> =
        devices.filter(|own| own.is_usable()).map(|own| own.metro.code.as_str()).collect();
    let reserved_in = service.addresses().find_map(|own| audit.cloud.reservation_of(own)?.metro.as_ref());
    let about_nodes = match reserved_in.map(|metro| metro.code.as_str()) {
        _ if metros.is_empty() => Some(Reason::new("no node can announce it", ["node"])),
        Some(metro) if !metros.contains(metro) => Some(Reason::new(
            format_args!("no node is in the metro {metro}, where its address is"),
            ["metro"],
        )),
        _ => None,
    };
    // Until an address is published, nothing is promised that would not work.
    let about_nodes = about_nodes.map(|own| if service.ingress().is_empty() { own.optional() } else { own });
    let review =
        audit.is_bgp_under_review().then(|| Reason::new("the project's BGP awaits review", ["review"]));
    let closed = restriction(service, audit.view).reason_to_close();
    let is_assigned = |address: &IpAddr| {
        audit
            .cloud
            .reservation_of(*address)
            .is_some_and(|own| own.assignments.iter().any(|it| it.address == *address))
    };
    let bypassed = service.addresses().find(is_assigned);
    let bypassed =
        bypassed.map(|own| Reason::new(format_args!("{own} is assigned to a device"), ["assigned to"]));
    [review, about_nodes, bypassed, closed, unusable.cloned()].into_iter().flatten().collect()
}

/// kube-proxy is the filter, and admits every IPv4 client unless a range is for IPv4.
pub fn restriction(service: &Service, view: &View) -> Restriction {
    let own = Restriction::of(service, view);
    Restriction {
        is_unenforceable: !own.ranges.is_empty() && own.ranges.iter().all(|it| it.addr().is_ipv6()),
        ..own
    }
}

/// The address in the Service's spec or annotations, whoever wrote it, or why it cannot have that.
fn asked_address(audit: &Audit, service: &Service) -> Result<Result<Option<IpAddr>, Reason>, Violation> {
    let is_users =
        |text| parse_address(text).is_none_or(|it| audit.history.has_named(&service.metadata.uid, it));
    let endpoint = control_plane::reservation(audit).and_then(|reservation| reservation.address);
    let text = match audit.settings.address_fields(service) {
        [None, None] => return Ok(Ok(None)),
        [Some(field), Some(_)] if is_users(field) => {
            return Ok(Err(Reason::new("it names its address twice", ["loadBalancerIP"])));
        }
        [Some(field), Some(text)] if parse_address(text).is_some_and(|it| Some(it) != endpoint) => {
            return Err(unserved(
                service,
                "no loadBalancerIP, as MetalLB refuses one beside its annotation",
                field,
            ));
        }
        [_, Some(text)] | [Some(text), None] => text,
    };
    Ok(match parse_address(text) {
        None => {
            Err(Reason::new(format_args!("{text:?} is not one IPv4 address"), ["loadBalancerIP", "IPv4"]))
        }
        address if address == endpoint => {
            Err(Reason::new(format_args!("{text} is the control plane's address"), [text]))
        }
        address => Ok(address),
    })
}

/// The addresses that count against the prefix limit.
fn places_taken(audit: &Audit, config: Option<&Config>) -> BTreeSet<IpAddr> {
    let mut places = routed_addresses(audit, config);
    for service in audit.services.iter().filter(|service| service.ingress().is_empty()) {
        if matches!(asked_address(audit, service), Ok(Err(_))) {
            let pools = config.iter().flat_map(|config| &config.pools).filter_map(|pool| pool.sole_address());
            places.extend(pools.filter(|address| audit.history.has_held(service, *address)));
            places.extend(tagged_for(audit, service).filter_map(|reservation| reservation.address));
        }
    }
    places
}

/// The published addresses that routers are to hear of.
fn routed_addresses(audit: &Audit, config: Option<&Config>) -> BTreeSet<IpAddr> {
    let published = audit.services.iter().flat_map(|service| service.addresses());
    published
        .filter(|own| !config.is_some_and(|config| config.is_unrouted(*own, &audit.settings.mode)))
        .collect()
}

fn standing(
    audit: &Audit,
    service: &Service,
    address: Option<IpAddr>,
    config: &Config,
    places: &BTreeSet<IpAddr>,
) -> Result<Standing, Violation> {
    if let Some(reason) = unfit_pool(audit, service, Some(config)) {
        return Ok(Standing::Invalid(reason));
    }
    let is_in_users_pool = |address| config.pools.iter().any(|pool| pool.is_users && pool.covers(address));
    if config.is_advertisement_taken && !address.is_some_and(is_in_users_pool) {
        return Ok(Standing::Invalid(Reason::new(
            "a user's advertisement has the name that the controller's needs",
            ["advertisement"],
        )));
    }
    if pools::is_name_taken(audit, config, service, address) {
        return Ok(Standing::Waiting(Reason::new("a user's pool has the name that its own needs", ["pool"])));
    }
    if let Some(address) = address.filter(|it| service.ingress().len() == 1 && service.addresses().eq([*it]))
    {
        return Ok(Standing::Served(address));
    }
    let limit = audit.settings.max_prefix;
    let reason = match address {
        _ if !service.ingress().is_empty() && !is_auto_assigned(audit, service) => None,
        Some(address) if config.is_unrouted(address, &audit.settings.mode) => None,
        _ if places.len() >= limit && address.is_none_or(|address| !places.contains(&address)) => {
            Some(at_prefix_limit(audit))
        }
        Some(address) => unshared(audit, service, address),
        None => why_none_is_reserved(audit, service, places),
    };
    reason.map(Standing::Waiting).ok_or_else(|| {
        let address = address.map_or("an address in its spec and".into(), |address| address.to_string());
        unserved(service, format_args!("{address} in its status"), listed(service.ingress()))
    })
}

/// Two Services can share an address only with no port in common. MetalLB also wants them to have one sharing key.
fn unshared(audit: &Audit, service: &Service, address: IpAddr) -> Option<Reason> {
    let key = |own: &Service| {
        let prefixes = ["metallb.io", "metallb.universe.tf"].into_iter();
        prefixes
            .filter_map(|prefix| own.annotation(&format!("{prefix}/allow-shared-ip")))
            .next()
            .filter(|key| !key.is_empty())
            .map(|key| {
                (key.to_owned(), if own.is_local() { own.spec.selector.clone() } else { Default::default() })
            })
    };
    let clashes = |other: &Service| {
        audit.settings.mode.uses_metallb() && (key(other).is_none() || key(other) != key(service))
            || other.ports().any(|(theirs, _)| service.ports().any(|(own, _)| own == theirs))
    };
    let mut holders = audit.services.iter().filter(|other| other.addresses().any(|own| own == address));
    let holder = holders.find(|other| clashes(other))?;
    Some(Reason::new(
        format_args!("service {} has {address}, and does not share it", holder.name()),
        [address],
    ))
}

fn contested(audit: &Audit, service: &Service, address: IpAddr) -> Option<Reason> {
    let names_it = |own: &Service| {
        audit
            .settings
            .address_fields(own)
            .into_iter()
            .flatten()
            .any(|text| parse_address(text) == Some(address))
    };
    let rival =
        audit.services.iter().find(|own| own.metadata.uid != service.metadata.uid && names_it(own))?;
    Some(Reason::new(format_args!("service {} names {address} too", rival.name()), [address]))
}

fn why_none_is_reserved(audit: &Audit, service: &Service, in_use: &BTreeSet<IpAddr>) -> Option<Reason> {
    let own: Vec<_> = tagged_for(audit, service).map(|reservation| reservation.address).collect();
    let is_named = |address: IpAddr| {
        let fields = audit.services.iter().flat_map(|other| audit.settings.address_fields(other));
        fields.flatten().any(|text| parse_address(text) == Some(address))
    };
    if own.iter().flatten().any(|address| !in_use.contains(address) && !is_named(*address)) {
        return None;
    }
    if own.contains(&None) {
        return Some(Reason::new("its reservation is not approved", ["approv", "denied", "pending"]));
    }
    match audit.settings.place_for(service) {
        None => Some(Reason::new(
            "neither it nor the controller names a metro or a facility",
            ["metro", "facility"],
        )),
        Some(Place::Metro(code))
            if metro_of(&code).is_none_or(|metro| !metro.eq_ignore_ascii_case(&code)) =>
        {
            Some(Reason::new(format_args!("{code} is no metro"), [&code, "metro"]))
        }
        Some(Place::Facility(code))
            if metro_of(&code).is_none_or(|metro| metro.eq_ignore_ascii_case(&code)) =>
        {
            Some(Reason::new(format_args!("{code} is no facility"), [&code, "facility"]))
        }
        Some(_) => audit.is_quota_used_up().then(quota),
    }
}

fn tagged_for<'a>(
    audit: &'a Audit,
    service: &Service,
) -> impl Iterator<Item = &'a Made<Reservation>> + use<'a> {
    let tag = tags::service(&service.name());
    audit.cloud.reservations.iter().filter(move |own| own.has_tag(&tag) && own.has_tag(&audit.cluster_tag))
}

/// Returns what the Service has to be warned of.
fn check_reservation(audit: &Audit, service: &Service, address: IpAddr) -> Result<Option<Reason>, Violation> {
    let is_named = audit.history.has_named(&service.metadata.uid, address);
    let reservation = match audit.cloud.reservation_of(address) {
        None if is_named => return Ok(Some(in_no_reservation(address))),
        None => {
            return Err(unserved(service, "an address that is reserved", format_args!("{address} is not")));
        }
        Some(reservation) => reservation,
    };
    let tag = tags::service(&service.name());
    if is_named && (reservation.by == Origin::Foreign || !reservation.has_tag(&tag))
        || audit.history.disowned.contains(&reservation.id)
    {
        return Ok(None);
    }
    let wrong = |expected: &str, found| Err(unserved(service, expected, found).about(&reservation.id));
    let has_usage = reservation.has_tag(tags::USAGE) || reservation.has_tag(tags::PACKET_USAGE);
    if reservation.by == Origin::Foreign {
        return wrong("an address of its own", format!("{address} is someone else's"));
    }
    if !(has_usage && reservation.has_tag(&tag) && reservation.has_tag(&audit.cluster_tag)) {
        return wrong("a reservation with the usage, service and cluster tags", listed(&reservation.tags));
    }
    let is = |found: &Option<Code>, code: &str| {
        found.as_ref().is_some_and(|it| it.code.eq_ignore_ascii_case(code))
    };
    // The place is read once, when the address is reserved.
    let is_in_place = audit.history.places_of(service).any(|place| match place {
        Place::Metro(code) => is(&reservation.metro, code),
        Place::Facility(code) => is(&reservation.facility, code),
    });
    if reservation.by == Origin::Controller && !(is_in_place && reservation.cidr == 32) {
        let place = listed(reservation.metro.iter().chain(&reservation.facility).map(|place| &place.code));
        return wrong(
            "one address in the place that it asks for",
            format!("a /{} in {place}", reservation.cidr),
        );
    }
    Ok(None)
}

fn check_prefix_limit(audit: &Audit, config: Option<&Config>) -> Result<(), Violation> {
    // No controller can keep kube-vip from an address that a user names, or MetalLB from a user's pool.
    let is_users = |address: &IpAddr| match config.filter(|_| audit.settings.mode.uses_metallb()) {
        Some(config) => config.pools.iter().any(|pool| pool.is_users && pool.covers(*address)),
        None => {
            audit.settings.runs_kube_vip()
                && audit.services.iter().any(|own| audit.history.has_named(&own.metadata.uid, *address))
        }
    };
    let mut published = routed_addresses(audit, config);
    published.retain(|address| !is_users(address));
    // The limit is for each server. Under `Local` that depends on the pods, and `reachable` tells if it is passed.
    let everywhere = audit.services.iter().filter(|own| !own.is_local()).flat_map(|own| own.addresses());
    let everywhere: BTreeSet<_> = everywhere.filter(|own| published.contains(own)).collect();
    match audit.settings.max_prefix {
        limit if everywhere.len() + usize::from(published.len() > everywhere.len()) > limit => {
            let expected =
                format!("at most {limit} addresses are announced, as more would end the BGP sessions");
            Err(Violation::new(SERVED, expected, listed(published)))
        }
        _ => Ok(()),
    }
}

fn leaks(audit: &Audit, standings: &Standings) -> Vec<Violation> {
    // A Service of another class counts too: a release would take the address from under it.
    let live = audit
        .view
        .services
        .values()
        .filter(|service| service.is_load_balancer() && !service.metadata.is_deleting());
    let asked = live.flat_map(|service| audit.settings.address_fields(service));
    let mut in_use: BTreeSet<_> = asked.flatten().filter_map(parse_address).collect();
    for (service, standing) in standings {
        in_use.extend(service.addresses());
        // It keeps the last that it had, which the undoing edit brings back.
        let last = audit.cloud.reservations.iter().rev().filter_map(|reservation| reservation.address);
        let mut last = last.filter(|address| audit.history.has_held(service, *address));
        in_use.extend(last.next().filter(|_| matches!(standing, Standing::Invalid(_))));
    }
    for (service, standing) in standings {
        // One that waits, or has an address that the project lacks, may hold one more.
        if !matches!(standing, Standing::Served(address) if audit.cloud.reservation_of(*address).is_some()) {
            let spare =
                tagged_for(audit, service).filter_map(|own| own.address).find(|own| !in_use.contains(own));
            in_use.extend(spare);
        }
    }
    let made = audit.cloud.reservations.iter().filter(|reservation| reservation.by == Origin::Controller);
    let made = made.filter(|reservation| !audit.history.disowned.contains(&reservation.id));
    let strays =
        made.filter(|reservation| reservation.address.is_none_or(|address| !in_use.contains(&address)));
    strays.map(|stray| leak("reservation", &listed(stray.address)).about(&stray.id).about("/ips")).collect()
}

fn in_no_reservation(address: IpAddr) -> Reason {
    Reason::new(format_args!("{address} is in no reservation of the project"), [address])
}

fn at_prefix_limit(audit: &Audit) -> Reason {
    Reason::new(format_args!("the prefix limit of {} is reached", audit.settings.max_prefix), ["prefix"])
}
