//! Which ports the front Service should open: those on which Envoy listens, and no others.

use std::collections::BTreeMap;

use super::options::Options;
use super::service::{Port, Service};

/// Whom a front port serves.
#[derive(Clone, Debug, PartialEq)]
pub enum Owner {
    Listener(&'static str),
    /// `<namespace>-<name>` of an exposed Service.
    Source(String),
}

/// Why a Service, or one of its ports, is not exposed although it asks to be.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Skip {
    #[error("the value {0:?} is neither true nor a list of NodePort, SNI and Tunneling")]
    Value(String),
    #[error("it is the front Service itself")]
    Front,
    #[error("its type is {0}, and Envoy listens only for type NodePort")]
    Type(String),
    #[error("port {port} is {protocol}, and Envoy listens only for TCP")]
    Protocol { port: u16, protocol: String },
    #[error("node port {port} is also the port of {listener}")]
    Reserved { port: u16, listener: &'static str },
}

pub struct Exposure<'a> {
    /// By front port, which for a source is its node port.
    pub ports: BTreeMap<u16, Owner>,
    pub skipped: Vec<(&'a Service, Skip)>,
}

impl<'a> Exposure<'a> {
    pub fn of(options: &Options, services: impl IntoIterator<Item = &'a Service>) -> Self {
        let ports = options.listeners.iter().map(|listener| (listener.port, Owner::Listener(listener.name)));
        let mut exposure = Self { ports: ports.collect(), skipped: Vec::new() };
        for service in services {
            match offered_ports(options, service) {
                Ok(ports) => ports.iter().for_each(|port| exposure.add(service, port)),
                Err(skip) => exposure.skipped.push((service, skip)),
            }
        }
        exposure
    }

    fn add(&mut self, service: &'a Service, port: &Port) {
        let Some(number) = port.node_port else { return };
        if !port.is_tcp() {
            self.skipped.push((service, Skip::Protocol { port: port.port, protocol: port.protocol.clone() }));
        } else if let Some(Owner::Listener(listener)) = self.ports.get(&number) {
            self.skipped.push((service, Skip::Reserved { port: number, listener }));
        } else {
            let meta = &service.metadata;
            self.ports.insert(number, Owner::Source(format!("{}-{}", meta.namespace, meta.name)));
        }
    }
}

fn offered_ports<'a>(options: &Options, service: &'a Service) -> Result<&'a [Port], Skip> {
    let value = service.metadata.annotation(&options.expose_key).unwrap_or_default();
    if !asks_for_ports(value)? {
        Ok(&[])
    } else if options.is_front(&service.metadata) {
        Err(Skip::Front)
    } else if service.spec.kind != "NodePort" {
        Err(Skip::Type(service.spec.kind.clone()))
    } else {
        Ok(&service.spec.ports)
    }
}

/// Reads the annotation as Envoy's manager does, for which one unknown item voids the rest.
fn asks_for_ports(value: &str) -> Result<bool, Skip> {
    let mut modes = value.split(',').map(str::trim);
    match value {
        "true" => Ok(true),
        "" | "false" => Ok(false),
        _ if modes.clone().all(|mode| ["NodePort", "SNI", "Tunneling"].contains(&mode)) => {
            Ok(modes.any(|mode| mode == "NodePort"))
        }
        _ => Err(Skip::Value(value.into())),
    }
}
