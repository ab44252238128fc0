//! The `loadbalancer` setting.

use url::{Url, form_urlencoded};

use crate::runtime::flags::parse_bool;
use crate::runtime::names::is_subdomain;

const LOCATIONS: [(&str, &str); 4] = [
    ("da", "lctnloc--uxs0GLeAELHKV8GxO_AI"),
    ("dc", "lctnloc-1lJjVT6Zp_Fs4UpW5LWQu"),
    ("ny", "lctnloc-Vy-1Qpw31mPi6RJQwVf9A"),
    ("sv", "lctnloc-H5rl2M2VL5dcFmdxhbEKx"),
];
const FORMS: &str =
    "metallb:///[namespace[/name]], kube-vip://, empty://, emlb:///metro, namespace:name or disabled";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    Off,
    /// Elastic IPs, which something in the cluster announces over BGP.
    Elastic(Speaker),
    Managed(Location),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Speaker {
    ConfigMap {
        namespace: String,
        name: String,
    },
    Resources {
        namespace: String,
        /// Whether Nodes share their peers from the start.
        shares_peers: bool,
    },
    KubeVip,
    /// Anything else that reads Services and Node annotations by itself.
    External,
}

impl Speaker {
    pub fn is_metallb(&self) -> bool {
        matches!(self, Self::ConfigMap { .. } | Self::Resources { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub metro: &'static str,
    pub id: &'static str,
}

impl Mode {
    /// The error is what was expected.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        match text.split_once(':') {
            None if text == "disabled" => Ok(Self::Off),
            None => Err(FORMS),
            Some((_, rest)) if rest.starts_with('/') => Self::from_url(&Url::parse(text).map_err(|_| FORMS)?),
            Some((namespace, name)) => config_map(namespace, name),
        }
    }

    fn from_url(url: &Url) -> Result<Self, &'static str> {
        let path = url.path().trim_matches('/');
        match url.scheme() {
            "kube-vip" => Ok(Self::Elastic(Speaker::KubeVip)),
            "empty" => Ok(Self::Elastic(Speaker::External)),
            "metallb" => metallb(path, url.query().unwrap_or_default()),
            "emlb" => {
                let known = LOCATIONS.into_iter().find(|(metro, _)| metro.eq_ignore_ascii_case(path));
                let (metro, id) = known.ok_or("emlb:/// and one of the metros da, dc, ny and sv")?;
                Ok(Self::Managed(Location { metro, id }))
            }
            _ => Err(FORMS),
        }
    }
}

fn metallb(path: &str, query: &str) -> Result<Mode, &'static str> {
    let (namespace, name) = path.split_once('/').unwrap_or((path, "config"));
    let namespace = if namespace.is_empty() { "metallb-system" } else { namespace };
    let switch = |name: &str| {
        let found = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name);
        found.map_or(Some(false), |(_, value)| parse_bool(&value))
    };
    match switch("crdConfiguration") {
        None => Err("crdConfiguration=true or crdConfiguration=false"),
        Some(true) if is_subdomain(namespace) => {
            let shares_peers = switch("sharedPeers").ok_or("sharedPeers=true or sharedPeers=false")?;
            Ok(Mode::Elastic(Speaker::Resources { namespace: namespace.into(), shares_peers }))
        }
        Some(_) => config_map(namespace, name),
    }
}

fn config_map(namespace: &str, name: &str) -> Result<Mode, &'static str> {
    let speaker = Speaker::ConfigMap { namespace: namespace.into(), name: name.into() };
    (is_subdomain(namespace) && is_subdomain(name)).then_some(Mode::Elastic(speaker)).ok_or(FORMS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read() {
        let map = |namespace, name| config_map(namespace, name).unwrap();
        let resources = |namespace: &str, shares_peers| {
            Mode::Elastic(Speaker::Resources { namespace: namespace.into(), shares_peers })
        };
        for (text, mode) in [
            ("metallb://", map("metallb-system", "config")),
            ("metallb:///", map("metallb-system", "config")),
            ("metallb:///lb/main", map("lb", "main")),
            ("metallb://a/b", map("b", "config")),
            ("metallb:///lb?crdConfiguration=0", map("lb", "config")),
            ("metallb:///?crdConfiguration=true", resources("metallb-system", false)),
            ("metallb:///lb?crdConfiguration=T&sharedPeers=true", resources("lb", true)),
            ("lb:main", map("lb", "main")),
            ("kube-vip://", Mode::Elastic(Speaker::KubeVip)),
            ("empty://", Mode::Elastic(Speaker::External)),
            ("emlb:///SV", Mode::Managed(Location { metro: "sv", id: LOCATIONS[3].1 })),
            ("disabled", Mode::Off),
        ] {
            assert_eq!(Mode::parse(text), Ok(mode), "{text}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in [
            "metallb",
            "haproxy://",
            "emlb:///am",
            "emlb://",
            "metallb:///?crdConfiguration=yes",
            "a:",
            "metallb:///a/b/c",
        ] {
            assert!(Mode::parse(text).is_err(), "{text}");
        }
    }
}
