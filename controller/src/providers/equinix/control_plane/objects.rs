//! The objects of the mirror, given those of `default/kubernetes`.

use std::net::{IpAddr, Ipv4Addr};

use serde_json::{Value, json};

use crate::providers::equinix::emlb::BALANCER_ID;
use crate::providers::equinix::objects::items;
use crate::service::Port;

pub const MANAGER: &str = "cloud-provider-equinix-metal-auto";
/// Keeps Kubernetes from making a second EndpointSlice out of our Endpoints.
pub const SKIP_MIRROR: &str = "endpointslice.kubernetes.io/skip-mirror";
const KUBE_VIP_IGNORE: &str = "kube-vip.io/ignore";
/// With the one above, it keeps the Elastic IP from being announced by Nodes that do not hold it.
const POOL: (&str, &str) =
    ("metallb.universe.tf/address-pool", "disabled-metallb-do-not-use-any-address-pool");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ports {
    /// On the load balancer or Elastic IP.
    pub front: u16,
    /// On each control plane Node.
    pub node: u16,
}

impl Ports {
    pub fn of(source: &Value, configured: Option<u16>) -> Option<Self> {
        let node = source["spec"]["ports"][0]["targetPort"].as_u64()?.try_into().ok()?;
        Some(Self { front: configured.unwrap_or(node), node })
    }
}

#[derive(Clone, Copy)]
pub enum Address<'a> {
    Balancer(&'a str),
    ElasticIp(Ipv4Addr),
}

/// The name of the front port where the source's own stays beside it.
fn second_name(name: &str, front: u16) -> String {
    format!("{name}-{front}")
}

/// On an Elastic IP, upstream's mirror has the source's own port. Clients may use that, so a `present` one keeps it.
pub fn service(
    source: &Value,
    present: &Value,
    ports: Ports,
    address: Address,
    class: Option<&str>,
) -> Value {
    let copy = |(position, port): (usize, &Value)| {
        let kept = ["name", "protocol", "appProtocol", "port", "targetPort"]
            .into_iter()
            .filter(|key| !port[key].is_null());
        let mut copy: Value = kept.map(|key| (key, port[key].clone())).collect();
        if position == 0 {
            copy["port"] = ports.front.into();
        }
        copy
    };
    let mut copies: Vec<_> = items(&source["spec"]["ports"]).iter().enumerate().map(copy).collect();
    let original = &source["spec"]["ports"][0];
    let is_original = |port: &Value| port["port"] == original["port"] && port["name"] == original["name"];
    if matches!(address, Address::ElasticIp(_))
        && original["port"] != ports.front
        && items(&present["spec"]["ports"]).iter().any(is_original)
        && let (Some(name), Some(front)) = (original["name"].as_str(), copies.first_mut())
    {
        front["name"] = second_name(name, ports.front).into();
        copies.push(copy((1, original)));
    }
    let mut service = json!({"spec": {"type": "LoadBalancer", "ports": copies}});
    match address {
        Address::Balancer(id) => service["metadata"]["annotations"][BALANCER_ID] = id.into(),
        Address::ElasticIp(ip) => {
            service["metadata"]["annotations"][POOL.0] = POOL.1.into();
            service["metadata"]["annotations"][KUBE_VIP_IGNORE] = "true".into();
            service["spec"]["loadBalancerIP"] = json!(ip);
        }
    }
    if let Some(class) = class {
        service["spec"]["loadBalancerClass"] = class.into();
    }
    service
}

/// The wanted ports and the others that can stand beside them, if any cannot. An apply goes by a port's number, so it
/// would leave a renumbered one in place and be refused for the repeated name.
pub fn ports_without_clashes(present: &Value, wanted: &Value) -> Option<Vec<Value>> {
    let own = items(&wanted["spec"]["ports"]);
    let is_applied_to =
        |port: &&Value| own.iter().any(|own| ["port", "protocol"].iter().all(|key| own[key] == port[key]));
    let clashes = |port: &&Value| port["name"].is_null() || own.iter().any(|own| own["name"] == port["name"]);
    let others = items(&present["spec"]["ports"]).iter().filter(|port| !is_applied_to(port));
    let (clashing, harmless): (Vec<_>, Vec<_>) = others.partition(clashes);
    (!clashing.is_empty()).then(|| own.iter().chain(harmless).cloned().collect())
}

/// The source's Endpoints, with each port also under the name that the mirror's Service has for it beside its own.
pub fn with_second_names(source: &Value, service: &[Port]) -> Value {
    let mut source = source.clone();
    for subset in source["subsets"].as_array_mut().into_iter().flatten() {
        let second = |port: &Value| {
            let name = port["name"].as_str()?;
            let own = service.iter().find(|own| own.name == second_name(name, own.port))?;
            let mut copy = port.clone();
            copy["name"] = own.name.clone().into();
            Some(copy)
        };
        if let Some(ports) = subset["ports"].as_array_mut() {
            let copies: Vec<_> = ports.iter().filter_map(second).collect();
            ports.extend(copies);
        }
    }
    source
}

pub fn endpoints(source: &Value, has_slice: bool) -> Value {
    let mut endpoints = json!({"subsets": items(&source["subsets"])});
    if has_slice {
        endpoints["metadata"]["labels"][SKIP_MIRROR] = "true".into();
    }
    endpoints
}

/// The API server keeps one subset, of one address family.
pub fn slice(source: &Value, service: &str) -> Value {
    let subset = &source["subsets"][0];
    let addresses = |key, ready| {
        items(&subset[key])
            .iter()
            .filter_map(move |address| Some((address["ip"].as_str()?.parse::<IpAddr>().ok()?, ready)))
    };
    let all: Vec<_> = addresses("addresses", true).chain(addresses("notReadyAddresses", false)).collect();
    let is_ipv6 = all.first().is_some_and(|(ip, _)| ip.is_ipv6());
    let endpoints = all.iter().filter(|(ip, _)| ip.is_ipv6() == is_ipv6);
    json!({
        "metadata": {"labels": {"kubernetes.io/service-name": service, "endpointslice.kubernetes.io/managed-by": MANAGER}},
        "addressType": if is_ipv6 { "IPv6" } else { "IPv4" },
        "endpoints": endpoints.map(|(ip, ready)| json!({"addresses": [ip], "conditions": {"ready": ready}})).collect::<Value>(),
        "ports": items(&subset["ports"]),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mirror_listens_where_probes_go() {
        let source = json!({"spec": {"ports": [{"name": "https", "port": 443, "targetPort": 6443}]}});
        for (configured, front) in [(None, 6443), (Some(8443), 8443)] {
            let ports = Ports::of(&source, configured).unwrap();
            assert_eq!(ports, Ports { front, node: 6443 });
            let mirror =
                service(&source, &Value::Null, ports, Address::ElasticIp([192, 0, 2, 1].into()), None);
            assert_eq!(
                mirror["spec"]["ports"],
                json!([{"name": "https", "port": front, "targetPort": 6443}])
            );
        }
        assert_eq!(Ports::of(&json!({"spec": {}}), Some(443)), None);
    }

    #[test]
    fn upstreams_port_stays_beside_ours() {
        let source = json!({"spec": {"ports": [{"name": "https", "port": 443, "targetPort": 6443}]}});
        let (ports, address) = (Ports { front: 6443, node: 6443 }, Address::ElasticIp([192, 0, 2, 1].into()));
        let mirror = service(&source, &source, ports, address, None);
        let front = json!({"name": "https-6443", "port": 6443, "targetPort": 6443});
        assert_eq!(mirror["spec"]["ports"], json!([front, source["spec"]["ports"][0]]));
        assert_eq!(service(&source, &mirror, ports, address, None), mirror);
        let endpoints = json!({"subsets": [{"ports": [{"name": "https", "port": 6443}]}]});
        let both = with_second_names(&endpoints, &[serde_json::from_value(front).unwrap()]);
        assert_eq!(both["subsets"][0]["ports"][1], json!({"name": "https-6443", "port": 6443}));
    }

    #[test]
    fn the_slice_keeps_readiness() {
        let subset = json!({"addresses": [{"ip": "10.0.0.1"}], "notReadyAddresses": [{"ip": "10.0.0.2"}], "ports": [{"port": 6443}]});
        let slice = slice(&json!({"subsets": [subset]}), "mirror");
        assert_eq!(slice["endpoints"][1], json!({"addresses": ["10.0.0.2"], "conditions": {"ready": false}}));
        assert_eq!((&slice["addressType"], &slice["ports"]), (&json!("IPv4"), &subset["ports"]));
    }
}
