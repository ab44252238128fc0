//! `served` and `no-leak` in the BGP modes: which address each Service has, and what is reserved.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use lbsim_fakecloud::equinix::metro_of;

use super::audit::{Audit, leak, trouble, unserved};
use super::inventory::{Code, Made, Reservation};
use super::metallb::Config;
use super::settings::{Place, parse_address};
use super::{control_plane, peers, pools, tags};
use crate::checks::Violation;
use crate::checks::names::SERVED;
use crate::checks::settled::{Assessment, Cause};
use crate::journal::Origin;
use crate::objects::{Service, listed};

pub enum Standing {
    Served(IpAddr),
    /// It asks for the impossible, so whatever it had stays as it is.
    Invalid(String),
    Waiting(String),
}

pub type Standings<'a> = [(&'a Arc<Service>, Standing)];

pub fn assess(audit: &Audit, Assessment { violations, troubles }: &mut Assessment) {
    let config = Config::read(audit.view, audit.history);
    let places = places_taken(audit, config.as_ref().ok());
    let mut judge = |service: &Arc<Service>| {
        let standing = match (asked_address(audit, service)?, &config) {
            (Err(reason), _) => Standing::Invalid(reason),
            (Ok(_), Err(reason)) => Standing::Invalid((*reason).into()),
            (Ok(address), Ok(config)) => standing(audit, service, address, config, &places)?,
        };
        let reason = match &standing {
            Standing::Served(address) => check_reservation(audit, service, *address)?,
            Standing::Invalid(reason) | Standing::Waiting(reason) => Some(reason.clone()),
        };
        let reason =
            reason.or_else(|| audit.is_bgp_under_review().then(|| "the project's BGP awaits review".into()));
        troubles.extend(reason.map(|reason| trouble(service, reason, Cause::World)));
        Ok(standing)
    };
    let mut standings = Vec::new();
    for &service in &audit.services {
        // The others are judged all the same, as this violation may be waived.
        let standing = judge(service).unwrap_or_else(|violation: Violation| {
            let standing = Standing::Invalid(violation.found.clone());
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
    violations.extend(check_leaks(audit, &standings).err());
}

/// The address in the Service's spec or annotations, whoever wrote it, or why it cannot have that.
fn asked_address(audit: &Audit, service: &Service) -> Result<Result<Option<IpAddr>, String>, Violation> {
    let is_users =
        |text| parse_address(text).is_none_or(|it| audit.history.has_named(&service.metadata.uid, it));
    let endpoint = control_plane::reservation(audit).and_then(|reservation| reservation.address);
    let text = match audit.settings.address_fields(service) {
        [None, None] => return Ok(Ok(None)),
        [Some(field), Some(_)] if is_users(field) => return Ok(Err("it names its address twice".into())),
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
        None => Err(format!("{text:?} is not one IPv4 address")),
        address if address == endpoint => Err(format!("{text} is the control plane's address")),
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
    let is_in_users_pool = |address| config.pools.iter().any(|pool| pool.is_users && pool.covers(address));
    if config.is_advertisement_taken && !address.is_some_and(is_in_users_pool) {
        return Ok(Standing::Invalid(
            "a user's advertisement has the name that the controller's needs".into(),
        ));
    }
    if pools::is_name_taken(audit, config, service, address) {
        return Ok(Standing::Waiting("a user's pool has the name that its own needs".into()));
    }
    if let Some(address) = address.filter(|it| service.ingress().len() == 1 && service.addresses().eq([*it]))
    {
        return Ok(Standing::Served(address));
    }
    let limit = audit.settings.max_prefix;
    let reason = match address {
        _ if !service.ingress().is_empty() => None,
        Some(address) if config.is_unrouted(address, &audit.settings.mode) => None,
        _ if places.len() >= limit && address.is_none_or(|address| !places.contains(&address)) => {
            Some(format!("the prefix limit of {limit} is reached"))
        }
        Some(_) => None,
        None => why_none_is_reserved(audit, service, places),
    };
    reason.map(Standing::Waiting).ok_or_else(|| {
        let address = address.map_or("an address in its spec and".into(), |address| address.to_string());
        unserved(service, format_args!("{address} in its status"), listed(service.ingress()))
    })
}

fn why_none_is_reserved(audit: &Audit, service: &Service, in_use: &BTreeSet<IpAddr>) -> Option<String> {
    let own: Vec<_> = tagged_for(audit, service).map(|reservation| reservation.address).collect();
    let is_named = |address: IpAddr| {
        let fields = audit.services.iter().flat_map(|other| audit.settings.address_fields(other));
        fields.flatten().any(|text| parse_address(text) == Some(address))
    };
    if own.iter().flatten().any(|address| !in_use.contains(address) && !is_named(*address)) {
        return None;
    }
    if own.contains(&None) {
        return Some("its reservation is not approved".into());
    }
    match audit.settings.place_for(service) {
        None => Some("neither it nor the controller names a metro or a facility".into()),
        Some(Place::Metro(code))
            if metro_of(&code).is_none_or(|metro| !metro.eq_ignore_ascii_case(&code)) =>
        {
            Some(format!("{code} is no metro"))
        }
        Some(Place::Facility(code))
            if metro_of(&code).is_none_or(|metro| metro.eq_ignore_ascii_case(&code)) =>
        {
            Some(format!("{code} is no facility"))
        }
        Some(_) => audit.is_quota_used_up().then(|| "the project's address quota is used up".into()),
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
fn check_reservation(audit: &Audit, service: &Service, address: IpAddr) -> Result<Option<String>, Violation> {
    let is_named = audit.history.has_named(&service.metadata.uid, address);
    let reservation = match audit.cloud.reservation_of(address) {
        None if is_named => return Ok(Some(format!("{address} is in no reservation of the project"))),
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
    let published = routed_addresses(audit, config);
    match audit.settings.max_prefix {
        limit if published.len() > limit => {
            let expected =
                format!("at most {limit} addresses are announced, as more would end the BGP sessions");
            Err(Violation::new(SERVED, expected, listed(published)))
        }
        _ => Ok(()),
    }
}

fn check_leaks(audit: &Audit, standings: &Standings) -> Result<(), Violation> {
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
        if matches!(standing, Standing::Invalid(_)) {
            let all = audit.cloud.reservations.iter().filter_map(|reservation| reservation.address);
            in_use.extend(all.filter(|address| audit.history.has_held(service, *address)));
        }
    }
    for (service, standing) in standings {
        let allowed = match standing {
            Standing::Served(_) => continue,
            Standing::Waiting(_) => 1,
            Standing::Invalid(_) => usize::MAX,
        };
        let spare =
            tagged_for(audit, service).filter_map(|own| own.address).filter(|own| !in_use.contains(own));
        in_use.extend(Vec::from_iter(spare.take(allowed)));
    }
    let made = audit.cloud.reservations.iter().filter(|reservation| reservation.by == Origin::Controller);
    let mut made = made.filter(|reservation| !audit.history.disowned.contains(&reservation.id));
    match made.find(|reservation| reservation.address.is_none_or(|address| !in_use.contains(&address))) {
        Some(stray) => Err(leak("reservation", &listed(stray.address)).about(&stray.id).about("/ips")),
        None => Ok(()),
    }
}
