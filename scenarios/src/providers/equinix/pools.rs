//! `served` and `no-leak`, for MetalLB's address pools and advertisements.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::audit::{Audit, leak, unserved};
use super::elastic::{Standing, Standings};
use super::metallb::{Config, Pool};
use super::settings::Mode;
use crate::model::checks::NO_LEAK;
use crate::model::objects::Service;
use crate::model::{Violation, listed};

pub fn check(audit: &Audit, config: &Config, standings: &Standings) -> Result<(), Violation> {
    if !audit.settings.mode.uses_metallb() {
        return Ok(());
    }
    let mut served = BTreeSet::new();
    for (service, standing) in standings {
        if let Standing::Served(address) = standing {
            check_pool(audit, config, service, *address)?;
            served.insert(*address);
        }
    }
    let is_kept = |pool: &Pool| {
        let mut invalid = standings.iter().filter(|(_, standing)| matches!(standing, Standing::Invalid(_)));
        invalid.any(|(service, _)| {
            pool.name.split(',').any(|name| name == name_for(audit, service))
                || pool.sole_address().is_some_and(|address| audit.history.has_held(service, address))
        })
    };
    let mut own = config.pools.iter().filter(|pool| !pool.is_users);
    match own.find(|pool| pool.sole_address().is_none_or(|it| !served.contains(&it)) && !is_kept(pool)) {
        Some(stray) => Err(leak("MetalLB pool", &stray.name)),
        None => check_advertisement(config),
    }
}

/// Whether a user's pool bears the name that the Service's would, with none that would do in its place.
pub fn is_name_taken(audit: &Audit, config: &Config, service: &Service, address: Option<IpAddr>) -> bool {
    let name = name_for(audit, service);
    config.pools.iter().any(|pool| pool.is_users && pool.name == name)
        && address.is_none_or(|address| !config.pools.iter().any(|pool| pool.covers(address)))
}

pub fn name_for(audit: &Audit, service: &Service) -> String {
    let separator = if matches!(audit.settings.mode, Mode::Resources { .. }) { '.' } else { '/' };
    format!("{}{separator}{}", service.metadata.namespace, service.metadata.name)
}

fn check_pool(audit: &Audit, config: &Config, service: &Service, address: IpAddr) -> Result<(), Violation> {
    let covering: Vec<&Pool> = config.pools.iter().filter(|pool| pool.covers(address)).collect();
    let pool = match covering[..] {
        [_, ..] if covering.iter().all(|pool| pool.is_users) => return Ok(()),
        [pool] => pool,
        _ => {
            let found = listed(covering.iter().map(|pool| &pool.name));
            return Err(unserved(service, format_args!("one MetalLB pool with {address}"), found));
        }
    };
    if pool.auto_assigns || pool.sole_address().is_none() {
        let found = format!("{} lets MetalLB hand addresses to others", pool.name);
        return Err(unserved(service, format_args!("a pool that is only for {address}"), found));
    }
    let is_advertised = config.advertisements.iter().any(|own| own.names(pool));
    if matches!(audit.settings.mode, Mode::Resources { .. }) && !is_advertised {
        return Err(unserved(service, format_args!("an advertisement of the pool {}", pool.name), "none"));
    }
    Ok(())
}

fn check_advertisement(config: &Config) -> Result<(), Violation> {
    for advertisement in config.advertisements.iter().filter(|own| !own.is_users) {
        let is_pool = |name: &String| config.pools.iter().any(|pool| pool.name == *name);
        if advertisement.pools.is_empty() || !advertisement.pools.iter().all(is_pool) {
            let expected = format!("{} names only pools that exist, and at least one", advertisement.name);
            return Err(
                Violation::new(NO_LEAK, expected, listed(&advertisement.pools)).about("bgpadvertisements")
            );
        }
    }
    Ok(())
}
