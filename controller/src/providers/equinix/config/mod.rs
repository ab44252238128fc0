//! The settings, from upstream's flags, environment and config file.

pub(crate) mod flags;
mod mode;
mod profile;
mod source;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use secrecy::SecretString;

pub(super) use self::mode::{Location, Mode, Speaker};
pub(super) use self::profile::{METAL, PACKET, PROFILES, PeerStyle, Profile};
use self::source::Source;
use crate::runtime::flags::{Values, parse_bool};
use crate::runtime::rest;
use crate::runtime::selector::Selector;

type Env = BTreeMap<String, String>;

/// No message quotes a secret or a URL, which may hold one.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("cannot read the config file {0}: {1}")]
    File(String, String),
    #[error("the config file is not a JSON object: see line {0}, column {1}")]
    Syntax(usize, usize),
    #[error("set METAL_{variable}, or {key} in the config file")]
    Missing { variable: &'static str, key: &'static str },
    #[error("{origin} is {value:?}: expected {expected}")]
    Invalid { origin: String, value: String, expected: &'static str },
    #[error("{origin} must be {expected}")]
    Unusable { origin: String, expected: &'static str },
    #[error("{0}")]
    Conflict(&'static str),
}

pub struct Config {
    pub(super) profile: &'static Profile,
    pub(super) access: Access,
    pub(super) mode: Mode,
    pub(super) placement: Placement,
    pub(super) bgp: Bgp,
    pub(super) control_plane: Option<ControlPlane>,
}

pub(super) struct Access {
    pub key: SecretString,
    pub project: String,
    pub metal_url: String,
    pub lbaas_url: String,
    pub iam_url: String,
}

/// Where addresses are reserved.
pub(super) struct Placement {
    pub metro: Option<String>,
    pub facility: Option<String>,
    pub metro_annotation: String,
    pub facility_annotation: String,
}

pub(super) struct Bgp {
    pub local_asn: u32,
    pub peer_asn: u32,
    pub password: SecretString,
    pub selector: Selector,
    pub annotations: NodeAnnotations,
}

/// Their names. `{{n}}` stands for the number of a peer.
pub(super) struct NodeAnnotations {
    pub local_asn: String,
    pub peer_asn: String,
    pub peer_ip: String,
    pub source_ip: String,
    pub password: String,
    pub network: String,
}

pub(super) struct ControlPlane {
    pub front: Front,
    /// `None` for the API server's own.
    pub port: Option<u16>,
}

/// What leads to the API servers.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Front {
    Balancer { id: String },
    ElasticIp { tag: String, probe_host: bool },
}

impl Config {
    pub(super) fn load(values: &Values, env: &Env) -> Result<Self, Error> {
        let path = values.optional(flags::CLOUD_CONFIG).or(values.optional(flags::PROVIDER_CONFIG));
        let read = |path| {
            std::fs::read_to_string(path).map_err(|error| Error::File(String::from(path), error.to_string()))
        };
        let file = path.map(read).transpose()?.unwrap_or_default();
        Self::new(values.text(flags::CLOUD_PROVIDER), env, &file)
    }

    /// `provider` is the value of `--cloud-provider`, and `file` the text of the config file. Both may be empty.
    pub fn new(provider: &str, env: &Env, file: &str) -> Result<Self, Error> {
        let profile = profile(provider, env)?;
        let source = Source::new(env, file, profile.prefixes)?;
        let (access, mode) = (access(&source)?, mode(&source, profile)?);
        let named =
            |variable, key, default: &str| source.text(variable, key).unwrap_or_else(|| default.into());
        let placement = Placement {
            metro: source.text("METRO_NAME", "metro"),
            facility: source.text("FACILITY_NAME", "facility"),
            metro_annotation: named(
                "ANNOTATION_EIP_METRO",
                "annotationEIPMetro",
                "metal.equinix.com/eip-metro",
            ),
            facility_annotation: named(
                "ANNOTATION_EIP_FACILITY",
                "annotationEIPFacility",
                "metal.equinix.com/eip-facility",
            ),
        };
        let control_plane = control_plane(&source, &mode, profile)?;
        Ok(Self { profile, access, mode, placement, bgp: bgp(&source, profile)?, control_plane })
    }

    /// The load balancer that the user made for the control plane.
    pub(super) fn control_plane_balancer(&self) -> Option<&str> {
        match &self.control_plane.as_ref()?.front {
            Front::Balancer { id } => Some(id),
            Front::ElasticIp { .. } => None,
        }
    }

    pub(super) fn control_plane_tag(&self) -> Option<&str> {
        match &self.control_plane.as_ref()?.front {
            Front::ElasticIp { tag, .. } => Some(tag),
            Front::Balancer { .. } => None,
        }
    }
}

fn profile(provider: &str, env: &Env) -> Result<&'static Profile, Error> {
    if provider.is_empty() {
        let is_packets = env.iter().any(|(name, value)| name.starts_with("PACKET_") && !value.is_empty());
        return Ok(if is_packets { &PACKET } else { &METAL });
    }
    PROFILES.into_iter().find(|profile| profile.name == provider).ok_or_else(|| Error::Invalid {
        origin: "--cloud-provider".into(),
        value: provider.into(),
        expected: "equinixmetal or packet",
    })
}

fn access(source: &Source) -> Result<Access, Error> {
    let url = |variable, keys: &[&str], default: &str| {
        let Some(setting) = source.get(&[variable], keys) else { return Ok(default.to_owned()) };
        let url = rest::base_url(&setting.text);
        let url =
            url.ok_or_else(|| setting.unusable("an http or https URL without user, query or fragment"))?;
        Ok(url.as_str().trim_end_matches('/').to_owned())
    };
    let mut metal_url = url("API_URL", &["base-url"], "https://api.equinix.com")?;
    let has_path = metal_url.matches('/').count() > 2;
    if !has_path && !metal_url.ends_with("//api.packet.net") {
        metal_url += "/metal/v1";
    }
    let (key, project) = (source.required("API_KEY", "apiKey")?, source.required("PROJECT_ID", "projectId")?);
    if !is_id(&project) {
        return Err(Error::Invalid { origin: "the project ID".into(), value: project, expected: "a UUID" });
    }
    Ok(Access {
        key: key.into(),
        project,
        metal_url,
        lbaas_url: url("LBAAS_URL", &[], "https://lb.metalctrl.io")?,
        iam_url: url("IAM_URL", &[], "https://iam.metalctrl.io")?,
    })
}

/// Whether the text is safe as one segment of a path.
pub(super) fn is_id(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

fn mode(source: &Source, Profile { mode, .. }: &Profile) -> Result<Mode, Error> {
    match source.get(mode.variables, mode.keys) {
        Some(setting) if mode.any_word_disables && !setting.text.contains(':') => Ok(Mode::Off),
        Some(setting) => Mode::parse(&setting.text).map_err(|expected| setting.invalid(expected)),
        None => Mode::parse(mode.default).map_err(Error::Conflict),
    }
}

fn bgp(source: &Source, profile: &Profile) -> Result<Bgp, Error> {
    // Go writes an unset number as 0.
    let asn = |variable, key, default| {
        Ok(source.parsed(variable, key, "an AS number")?.filter(|asn| *asn != 0).unwrap_or(default))
    };
    Ok(Bgp {
        local_asn: asn("LOCAL_ASN", "localASN", 65000)?,
        peer_asn: asn("PEER_ASN", "peerASN", 65530)?,
        password: source.text("BGP_PASS", "bgpPass").unwrap_or_default().into(),
        selector: source
            .parsed("BGP_NODE_SELECTOR", "bgpNodeSelector", "a label selector")?
            .unwrap_or_default(),
        annotations: node_annotations(source, profile),
    })
}

fn node_annotations(source: &Source, profile: &Profile) -> NodeAnnotations {
    let named = |(variable, key, default): (&str, &str, &str)| {
        source
            .text(&format!("ANNOTATION_{variable}"), &format!("annotation{key}"))
            .unwrap_or_else(|| default.into())
    };
    NodeAnnotations {
        local_asn: named(profile.local_asn),
        peer_asn: named(profile.peer_asn),
        peer_ip: named(profile.peer_ip),
        source_ip: named(("SRC_IP", "SrcIP", "metal.equinix.com/bgp-peers-{{n}}-src-ip")),
        password: named(("BGP_PASS", "BGPPass", "metal.equinix.com/bgp-peers-{{n}}-bgp-pass")),
        network: named(("NETWORK_IPV4_PRIVATE", "NetworkIPv4Private", "metal.equinix.com/network-4-private")),
    }
}

fn control_plane(source: &Source, mode: &Mode, profile: &Profile) -> Result<Option<ControlPlane>, Error> {
    let port = source.parsed("API_SERVER_PORT", "apiServerPort", "a port from 0 to 65535")?;
    let port = port.filter(|port| *port != 0).or(profile.api_server_port);
    let probe_host = match source.get(&["EIP_HEALTH_CHECK_USE_HOST_IP"], &["eipHealthCheckUseHostIP"]) {
        Some(setting) => parse_bool(&setting.text).ok_or_else(|| setting.invalid("true or false"))?,
        None => false,
    };
    let front =
        match (source.text("EIP_TAG", "eipTag"), source.get(&["LOAD_BALANCER_ID"], &["loadBalancerID"])) {
            (None, None) => return Ok(None),
            (Some(tag), None) => Front::ElasticIp { tag, probe_host },
            (Some(_), Some(_)) => {
                return Err(Error::Conflict("eipTag and loadBalancerID exclude each other: set one"));
            }
            (None, Some(_)) if !matches!(mode, Mode::Managed(_)) => {
                return Err(Error::Conflict(
                    "loadBalancerID needs the load balancer setting emlb:///<metro>",
                ));
            }
            (None, Some(id)) if !is_id(&id.text) => return Err(id.invalid("the ID of a load balancer")),
            (None, Some(id)) => Front::Balancer { id: id.text },
        };
    Ok(Some(ControlPlane { front, port }))
}
