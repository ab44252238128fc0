//! What a scenario's flags and variables ask of the controller. One that it refuses fails `no-crash` at once.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};

use lbsim_fakecloud::providers::equinix as fake;
use lbsim_fakecloud::providers::equinix::{Announcer, PeerAnnotations};

use lbsim_fakecloud::kubernetes::LabelSelector;

use super::options;
use crate::checks::duties::Duties;
use crate::model::objects::{Service, go_bool};
use crate::model::{Scenario, ServiceName, flag_value};

pub const NAMESPACE: &str = "metallb-system";
pub const CONFIG_MAP: &str = "config";
pub const ADDRESS_ANNOTATIONS: [&str; 2] =
    ["metallb.io/loadBalancerIPs", "metallb.universe.tf/loadBalancerIPs"];
pub const POOL_ANNOTATIONS: [&str; 2] = ["metallb.io/address-pool", "metallb.universe.tf/address-pool"];
pub const KUBE_VIP_ANNOTATION: &str = "kube-vip.io/loadbalancerIPs";
pub const METRO_ANNOTATION: &str = "metal.equinix.com/eip-metro";
pub const FACILITY_ANNOTATION: &str = "metal.equinix.com/eip-facility";

pub enum Mode {
    Off,
    ConfigMap {
        namespace: String,
        name: String,
    },
    Resources {
        namespace: String,
    },
    /// `kube-vip` and `empty`: whatever announces addresses reads the Nodes' annotations.
    Annotations,
    Managed {
        metro: String,
    },
}

impl Mode {
    fn parse(text: &str) -> Self {
        let or =
            |given: Option<&str>, default: &str| given.filter(|it| !it.is_empty()).unwrap_or(default).into();
        let Some((scheme, rest)) = text.split_once("://") else {
            return text.split_once(':').map_or(Self::Off, |(namespace, name)| Self::ConfigMap {
                namespace: or(Some(namespace), NAMESPACE),
                name: or(Some(name), CONFIG_MAP),
            });
        };
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut segments = path.split('/').skip(1);
        let first = segments.next();
        let mut switches = query.split('&').filter_map(|pair| pair.strip_prefix("crdConfiguration="));
        match scheme {
            "metallb" if switches.next().and_then(go_bool) == Some(true) => {
                Self::Resources { namespace: or(first, NAMESPACE) }
            }
            "metallb" => {
                Self::ConfigMap { namespace: or(first, NAMESPACE), name: or(segments.next(), CONFIG_MAP) }
            }
            "kube-vip" | "empty" => Self::Annotations,
            "emlb" => Self::Managed { metro: or(first, "") },
            _ => Self::Off,
        }
    }

    pub fn uses_metallb(&self) -> bool {
        matches!(self, Self::ConfigMap { .. } | Self::Resources { .. })
    }

    pub fn uses_bgp(&self) -> bool {
        self.uses_metallb() || matches!(self, Self::Annotations)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Metro(String),
    Facility(String),
}

pub struct Settings {
    /// Whether the controller acts as packet-ccm did.
    pub is_packet: bool,
    pub mode: Mode,
    pub class: Option<String>,
    pub speakers: fake::Setup,
    pub local_asn: u32,
    pub peer_asn: u32,
    pub password: String,
    pub node_selector: LabelSelector,
    pub eip_tag: Option<String>,
    pub control_plane_balancer: Option<String>,
    pub api_server_port: Option<u16>,
    pub peer_annotations: PeerAnnotations,
    /// packet-ccm's annotations for the node's ASN, the peers' ASNs and the peers' addresses.
    pub packet_annotations: [String; 3],
    pub network_annotation: String,
    pub max_prefix: usize,
    pub address_quota: Option<usize>,
    default_place: Option<Place>,
    metro_annotation: String,
    facility_annotation: String,
}

fn is_packet(scenario: &Scenario) -> bool {
    match flag_value(&scenario.controller.args, "cloud-provider") {
        Some(name) => name == "packet",
        None => scenario.controller.env.keys().any(|name| name.starts_with("PACKET_")),
    }
}

/// The variables that a scenario need not set.
pub fn filled_in(scenario: &Scenario) -> BTreeMap<String, String> {
    let common = [("API_KEY", fake::API_KEY), ("PROJECT_ID", fake::PROJECT_ID), ("FACILITY_NAME", "da11")];
    let (prefix, own): (_, &[_]) = match is_packet(scenario) {
        true => ("PACKET_", &[]),
        false => ("METAL_", &[("METRO_NAME", "da"), ("LOAD_BALANCER", "metallb:///")]),
    };
    // It would win over its short form.
    let is_set = |name| name == "LOAD_BALANCER" && scenario.controller.env.contains_key("METAL_LB");
    common
        .iter()
        .chain(own)
        .filter(|(name, _)| !is_set(*name))
        .map(|(name, value)| (format!("{prefix}{name}"), (*value).into()))
        .collect()
}

impl Settings {
    pub fn read(scenario: &Scenario) -> Self {
        let is_packet = is_packet(scenario);
        let mut env = filled_in(scenario);
        env.extend(scenario.controller.env.clone());
        let get = |name: &str| {
            let prefixes = ["PACKET_", "METAL_"].into_iter().skip(usize::from(!is_packet));
            prefixes
                .filter_map(|prefix| env.get(&format!("{prefix}{name}")))
                .find(|it| !it.is_empty())
                .cloned()
        };
        let key = |name: &str, default: &str| get(&format!("ANNOTATION_{name}")).unwrap_or(default.into());
        let per_peer = |name, end: &str| key(name, &format!("metal.equinix.com/bgp-peers-{{{{n}}}}-{end}"));
        let mode =
            get("LB_CONFIGMAP").filter(|_| is_packet).or_else(|| get("LOAD_BALANCER")).or_else(|| get("LB"));
        let asn = |name: &str, default| get(name).and_then(|asn| asn.parse().ok()).unwrap_or(default);
        let class = Duties::read(&scenario.controller.args).class;
        let option = |key: &str| scenario.cloud.options.get(key);
        let speakers = fake::Setup {
            class: class.clone(),
            backend: match option(options::METALLB_BACKEND).and_then(|word| word.as_str()) {
                Some(options::OLD_FRR) => fake::Backend::OldFrr,
                Some(options::NATIVE) => fake::Backend::Native,
                _ => fake::Backend::Frr,
            },
            only_speaks: option(options::SPEAKERS_ONLY).is_some()
                || mode.as_ref().is_some_and(|it| it.starts_with("empty:")),
        };
        Self {
            is_packet,
            speakers,
            mode: Mode::parse(mode.as_deref().unwrap_or(if is_packet { ":" } else { "" })),
            class,
            local_asn: asn("LOCAL_ASN", 65000),
            peer_asn: if is_packet { asn("PEER_ASN", fake::PEER_ASN) } else { fake::PEER_ASN },
            password: get("BGP_PASS").unwrap_or_default(),
            node_selector: get("BGP_NODE_SELECTOR")
                .and_then(|it| LabelSelector::parse(&it))
                .unwrap_or_default(),
            eip_tag: get("EIP_TAG"),
            control_plane_balancer: get("LOAD_BALANCER_ID"),
            api_server_port: get("API_SERVER_PORT")
                .and_then(|port| port.parse().ok())
                .filter(|port| *port != 0),
            peer_annotations: PeerAnnotations {
                local_asn: per_peer("LOCAL_ASN", "node-asn"),
                peer_asn: per_peer("PEER_ASN", "peer-asn"),
                peer_ip: per_peer("PEER_IP", "peer-ip"),
                source_ip: per_peer("SRC_IP", "src-ip"),
                password: per_peer("BGP_PASS", "bgp-pass"),
            },
            packet_annotations: [
                key("LOCAL_ASN", "packet.com/node.asn"),
                key("PEER_ASNS", "packet.com/peer.asns"),
                key("PEER_IPS", "packet.com/peer.ips"),
            ],
            network_annotation: key("NETWORK_IPV4_PRIVATE", "metal.equinix.com/network-4-private"),
            max_prefix: option(options::MAX_PREFIX)
                .and_then(|most| most.as_u64())
                .map_or(fake::MAX_PREFIX, |most| most as usize),
            address_quota: scenario.cloud.address_quota,
            default_place: get("METRO_NAME").map(Place::Metro).or(get("FACILITY_NAME").map(Place::Facility)),
            metro_annotation: key("EIP_METRO", METRO_ANNOTATION),
            facility_annotation: key("EIP_FACILITY", FACILITY_ANNOTATION),
        }
    }

    pub fn announcer(&self) -> Announcer {
        match &self.mode {
            Mode::Off | Mode::Managed { .. } => Announcer::None,
            Mode::ConfigMap { namespace, name } => {
                Announcer::MetalLbConfigMap { namespace: namespace.clone(), name: name.clone() }
            }
            Mode::Resources { namespace } => Announcer::MetalLbResources { namespace: namespace.clone() },
            Mode::Annotations => Announcer::KubeVip(self.peer_annotations.clone()),
        }
    }

    /// The Service that mirrors `default/kubernetes`, if a control plane manager is on.
    pub fn mirror(&self) -> Option<ServiceName> {
        let author = if self.is_packet { "packet-ccm" } else { "cloud-provider-equinix-metal" };
        let name =
            || ServiceName { namespace: "kube-system".into(), name: format!("{author}-kubernetes-external") };
        (self.eip_tag.is_some() || self.control_plane_balancer.is_some()).then(name)
    }

    pub fn is_mirror(&self, service: &Service) -> bool {
        self.mirror().is_some_and(|mirror| mirror == service.name())
    }

    pub fn place_for(&self, service: &Service) -> Option<Place> {
        let given = |key: &str| service.annotation(key).filter(|code| !code.is_empty()).map(String::from);
        let own = given(&self.metro_annotation).map(Place::Metro);
        own.or(given(&self.facility_annotation).map(Place::Facility)).or(self.default_place.clone())
    }

    pub fn asked_pool<'a>(&self, service: &'a Service) -> Option<&'a str> {
        let asked = POOL_ANNOTATIONS.into_iter().find_map(|key| service.annotation(key));
        asked.filter(|pool| self.mode.uses_metallb() && !pool.is_empty())
    }

    /// The Service's annotations that are for another mode, or that govern only an address yet to be reserved.
    pub fn idle_keys(&self, service: &Service) -> Vec<String> {
        let is_idle = |key: &&String| match key.split_once('/') {
            Some(("metallb.io" | "metallb.universe.tf", _)) => !self.mode.uses_metallb(),
            Some(("kube-vip.io", _)) => !matches!(self.mode, Mode::Annotations),
            Some(("equinix.com" | "metal.equinix.com", _)) => true,
            _ => [&self.metro_annotation, &self.facility_annotation].contains(key),
        };
        service.metadata.annotations.keys().filter(is_idle).cloned().collect()
    }

    pub fn runs_kube_vip(&self) -> bool {
        matches!(self.mode, Mode::Annotations) && !self.speakers.only_speaks
    }

    /// The text of `spec.loadBalancerIP`, and of MetalLB's annotation where that counts.
    pub fn address_fields<'a>(&self, service: &'a Service) -> [Option<&'a str>; 2] {
        // To kube-vip its annotation outranks the field.
        let for_kube_vip = service.annotation(KUBE_VIP_ANNOTATION).filter(|text| !text.is_empty());
        if for_kube_vip.is_some() && matches!(self.mode, Mode::Annotations) {
            return [None, for_kube_vip];
        }
        let annotations = ADDRESS_ANNOTATIONS.iter().filter(|_| self.mode.uses_metallb());
        let annotated = annotations.filter_map(|key| service.annotation(key)).find(|text| !text.is_empty());
        [Some(service.spec.load_balancer_ip.as_str()).filter(|text| !text.is_empty()), annotated]
    }
}

pub fn parse_address(text: &str) -> Option<IpAddr> {
    text.trim().parse::<Ipv4Addr>().ok().map(IpAddr::V4)
}
