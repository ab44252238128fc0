//! The device behind each Node.

use std::collections::BTreeMap;
use std::net::IpAddr;

use uuid::Uuid;

use super::api::metal::Device;
use super::config::{PROFILES, Profile};
use super::project::Project;
use crate::node::{Instance, InstanceAddress, Instances, Node, PROVIDED_IP};
use crate::runtime::host::BoxError;
use crate::runtime::moment::Moment;

pub struct Devices(BTreeMap<Uuid, Device>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unusable {
    #[error("its providerID {0:?} is not equinixmetal://<device ID>")]
    ForeignId(String),
    #[error("several devices have its name")]
    Ambiguous,
    #[error("its device has no {0} IPv4 address")]
    NoAddress(&'static str),
}

impl Devices {
    pub fn new(devices: Vec<Device>) -> Self {
        Self(devices.into_iter().map(|device| (device.id, device)).collect())
    }

    pub fn get(&self, id: Uuid) -> Option<&Device> {
        self.0.get(&id)
    }

    pub fn of(&self, node: &Node) -> Result<Option<&Device>, Unusable> {
        let provider_id = &node.spec.provider_id;
        if !provider_id.is_empty() {
            return Ok(
                self.get(device_id(provider_id).ok_or_else(|| Unusable::ForeignId(provider_id.clone()))?)
            );
        }
        let mut namesakes = self.0.values().filter(|device| device.hostname == *node.metadata.name);
        let first = namesakes.next();
        if namesakes.next().is_some() { Err(Unusable::Ambiguous) } else { Ok(first) }
    }
}

pub fn device_id(provider_id: &str) -> Option<Uuid> {
    match provider_id.split_once("://") {
        Some((scheme, id)) if PROFILES.iter().any(|profile| profile.name == scheme) => id.parse().ok(),
        Some(_) => None,
        None => provider_id.parse().ok(),
    }
}

fn instance(device: &Device, node: &Node, profile: &Profile) -> Result<Instance, Unusable> {
    let own =
        device.ip_addresses.iter().filter_map(|address| Some((IpAddr::V4(address.ipv4()?), address.public)));
    let mut addresses: Vec<_> = own.map(|(ip, public)| InstanceAddress { ip, public }).collect();
    // The kubelet's address may be on a VLAN, which the API knows nothing of.
    let provided = node.metadata.annotation(PROVIDED_IP).unwrap_or_default().split(',');
    for ip in provided.filter_map(|text| text.trim().parse().ok()) {
        addresses.insert(0, InstanceAddress { ip, public: false });
    }
    for (public, kind) in [(true, "public"), (false, "private")] {
        if !addresses.iter().any(|address| address.public == public) {
            return Err(Unusable::NoAddress(kind));
        }
    }
    Ok(Instance {
        provider_id: format!("{}://{}", profile.name, device.id),
        hostname: device.hostname.clone(),
        kind: device.plan.slug.clone(),
        zone: String::new(),
        region: device.metro.code.clone(),
        addresses,
        stopped: device.state == "inactive",
    })
}

impl Instances for Project<'_> {
    fn recognises(&self, provider_id: &str) -> bool {
        device_id(provider_id).is_some()
    }

    async fn find(&self, node: &Node, since: Moment) -> Result<Option<Instance>, BoxError> {
        let devices = self.devices(since).await?;
        Ok(devices.of(node)?.map(|device| instance(device, node, self.config.profile)).transpose()?)
    }

    async fn is_visible(&self, node: &Node, since: Moment) -> Result<bool, BoxError> {
        Ok(self.devices(since).await?.of(node)?.is_some())
    }

    async fn is_gone(&self, node: &Node) -> Result<bool, BoxError> {
        let Some(id) = device_id(&node.spec.provider_id) else { return Ok(false) };
        Ok(self.metal.device(id).await?.is_none())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::providers::equinix::config::METAL;

    fn addresses(ips: Value, provided: &str) -> Result<Vec<(String, bool)>, Unusable> {
        let device = serde_json::from_value(json!({"id": Uuid::nil(), "ip_addresses": ips})).unwrap();
        let metadata =
            json!({"name": "n", "uid": "u", "resourceVersion": "1", "annotations": {PROVIDED_IP: provided}});
        let node = serde_json::from_value(json!({"metadata": metadata})).unwrap();
        let instance = instance(&device, &node, &METAL)?;
        Ok(instance.addresses.iter().map(|address| (address.ip.to_string(), address.public)).collect())
    }

    #[test]
    fn a_node_needs_a_public_and_a_private_ipv4_address() {
        let ips =
            json!([{"address": "2001:db8::1", "public": true}, {"address": "192.0.2.1", "public": true}]);
        assert_eq!(addresses(ips.clone(), ""), Err(Unusable::NoAddress("private")));
        assert_eq!(
            addresses(ips, "10.9.0.1"),
            Ok(vec![("10.9.0.1".into(), false), ("192.0.2.1".into(), true)])
        );
    }

    #[test]
    fn three_forms_of_provider_id_are_ours() {
        let id = Uuid::from_u128(7);
        for (start, ours) in [("equinixmetal://", true), ("packet://", true), ("", true), ("aws://", false)] {
            assert_eq!(device_id(&format!("{start}{id}")), ours.then_some(id));
        }
    }
}
