//! Which ports belong on the front Service, worked out from the updater's flags and the Services alone.

use std::collections::BTreeSet;

use crate::model::objects::Service;
use crate::model::{ServiceName, flag_value};

pub const DEFAULT_KEY: &str = "nodeport-proxy.k8s.io/expose";
const HEALTH_PORT: u16 = 8002;

#[derive(Clone)]
pub struct Settings {
    pub front: ServiceName,
    /// Envoy's own ports.
    pub listeners: BTreeSet<u16>,
    key: String,
    is_namespaced: bool,
}

/// What one Service comes to.
#[derive(Default)]
pub struct Exposure {
    pub ports: BTreeSet<u16>,
    /// Why it gets less than it asks for.
    pub skips: BTreeSet<String>,
}

impl Settings {
    pub fn read(args: &[String]) -> Self {
        let text = |flag, default| flag_value(args, flag).unwrap_or(default).to_owned();
        let listener = |flag| flag_value(args, flag)?.parse().ok().filter(|port| *port != 0);
        let namespaced =
            args.iter().rev().find_map(|arg| arg.trim_start_matches('-').strip_prefix("namespaced"));
        Self {
            front: ServiceName {
                namespace: text("lb-namespace", "nodeport-proxy"),
                name: text("lb-name", "nodeport-lb"),
            },
            listeners: [Some(HEALTH_PORT), listener("envoy-sni-port"), listener("envoy-tunneling-port")]
                .into_iter()
                .flatten()
                .collect(),
            key: text("expose-annotation-key", DEFAULT_KEY),
            is_namespaced: matches!(namespaced, Some("" | "=1" | "=t" | "=T" | "=true" | "=True" | "=TRUE")),
        }
    }

    pub fn exposure(&self, service: &Service) -> Exposure {
        let skipped = |reason: String| Exposure { skips: [reason].into(), ..Exposure::default() };
        let is_in_reach = !self.is_namespaced || service.metadata.namespace == self.front.namespace;
        let value =
            service.annotation(&self.key).filter(|value| is_in_reach && !["", "false"].contains(value));
        let modes: Vec<&str> = match value {
            None => return Exposure::default(),
            Some("true") => vec!["NodePort"],
            Some(list) => list.split(',').map(str::trim).collect(),
        };
        if let Some(mode) = modes.iter().find(|mode| !matches!(**mode, "NodePort" | "SNI" | "Tunneling")) {
            skipped(format!("`{mode}` is no way to be exposed"))
        } else if !modes.contains(&"NodePort") {
            Exposure::default()
        } else if service.name() == self.front {
            skipped("it is the front Service".into())
        } else if service.spec.kind != "NodePort" {
            skipped(format!("its type is {}", service.spec.kind))
        } else {
            self.exposure_of_ports(service)
        }
    }

    fn exposure_of_ports(&self, service: &Service) -> Exposure {
        let mut exposure = Exposure::default();
        for port in &service.spec.ports {
            let Some(node_port) = port.node_port else { continue };
            if port.protocol != "TCP" {
                exposure.skips.insert(format!("its port {} is {}", port.port, port.protocol));
            } else if self.listeners.contains(&node_port) {
                exposure.skips.insert(format!("its node port {node_port} is one of Envoy's own ports"));
            } else {
                exposure.ports.insert(node_port);
            }
        }
        exposure
    }
}
