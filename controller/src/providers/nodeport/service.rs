//! A Service, as far as the updater reads it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::options::Options;
use crate::runtime::object::{Meta, Object};

#[derive(Clone, Debug, Deserialize)]
pub struct Service {
    pub metadata: Meta,
    #[serde(default)]
    pub spec: Spec,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Spec {
    #[serde(rename = "type")]
    pub kind: String,
    pub ports: Vec<Port>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Port {
    pub name: String,
    pub protocol: String,
    pub port: u16,
    /// A number or a name.
    pub target_port: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_port: Option<u16>,
}

impl Port {
    pub const TCP: &str = "TCP";

    pub fn is_tcp(&self) -> bool {
        self.protocol == Self::TCP
    }
}

impl Service {
    /// Leaves only the name of a Service that takes no part, as most in a cluster do not.
    pub fn narrow(&mut self, options: &Options) {
        let mut annotations = std::mem::take(&mut self.metadata.annotations);
        self.metadata.annotations.extend(annotations.remove_entry(&options.expose_key));
        if self.metadata.annotations.is_empty() && !options.is_front(&self.metadata) {
            self.spec = Spec::default();
        }
        self.spec.ports.shrink_to_fit();
    }
}

impl Object for Service {
    const KIND: &str = "Service";
    const PLURAL: &str = "services";

    fn meta(&self) -> &Meta {
        &self.metadata
    }

    fn trim(&mut self) {
        self.metadata.labels.clear();
        self.metadata.finalizers = Vec::new();
    }
}
