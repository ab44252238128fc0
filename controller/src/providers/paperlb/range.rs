//! Which config a Service uses, and the ports that it offers.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::place::{self, Invalid, Place};
use super::resources::Config;
use super::service::Service;
use super::updater::{Protocol, Updater};
use crate::runtime::cache::Cache;

pub const NAMESPACE: &str = "paperlb-system";
const CONFIG_NAME: &str = "lb.paperlb.com/config-name";

/// A config that can be used.
pub struct Range {
    pub config: Arc<Config>,
    pub ports: RangeInclusive<u16>,
    updater: Updater,
    host: Arc<str>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("there is no LoadBalancerConfig {NAMESPACE}/{0}")]
    Missing(String),
    #[error(
        "no LoadBalancerConfig in {NAMESPACE} is the default, and the annotation {CONFIG_NAME} names none"
    )]
    NoDefault,
    #[error("LoadBalancerConfig {NAMESPACE}/{0} is invalid: {1}")]
    Invalid(Arc<str>, Invalid),
}

impl Range {
    pub fn select(service: &Service, configs: &Cache<Config>) -> Result<Self, Unusable> {
        let config = match service.metadata.annotation(CONFIG_NAME).filter(|name| !name.is_empty()) {
            Some(name) => configs.named(NAMESPACE, name).ok_or_else(|| Unusable::Missing(name.into()))?,
            None => {
                let defaults = configs.filter(|config| config.spec.default);
                let oldest = defaults.into_iter().min_by_key(|config| config.metadata.creation_timestamp);
                oldest.ok_or(Unusable::NoDefault)?
            }
        };
        Self::of(config.clone()).map_err(|invalid| Unusable::Invalid(config.metadata.name.clone(), invalid))
    }

    pub fn of(config: Arc<Config>) -> Result<Self, Invalid> {
        let (updater, host) = (Updater::parse(&config.spec.url)?, place::host(&config.spec.host)?);
        let (low, high) = (config.spec.port_range.low, config.spec.port_range.high);
        match (place::port(low), place::port(high)) {
            (Ok(first), Ok(last)) if first <= last => Ok(Self { config, ports: first..=last, updater, host }),
            _ => Err(Invalid::Range(low, high)),
        }
    }

    pub fn place(&self, port: u16, protocol: Protocol) -> Place {
        Place { updater: self.updater.clone(), host: self.host.clone(), port, protocol }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}-{} of LoadBalancerConfig {}",
            self.ports.start(),
            self.ports.end(),
            self.config.metadata
        )
    }
}
