//! Values that are written as one short string.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;
pub use lbsim_fakecloud::faults::RequestPattern;
pub use lbsim_fakecloud::model::cloud::Protocol;
use serde::{Deserialize, Serialize};

pub const DEFAULT_NAMESPACE: &str = "default";

/// Text that does not have the form that its place calls for.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not {expected}")]
pub struct Malformed {
    pub text: String,
    pub expected: &'static str,
    pub help: &'static str,
}

impl Malformed {
    pub fn new(text: &str, expected: &'static str, help: &'static str) -> Self {
        Self { text: text.to_owned(), expected, help }
    }
}

/// `kind/name` or `kind/namespace/name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectRef {
    /// In lower case.
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl FromStr for ObjectRef {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let malformed = || {
            Malformed::new(
                text,
                "an object",
                "write `kind/name` or `kind/namespace/name`, such as `service/web`",
            )
        };
        let parts: Vec<&str> = text.split('/').collect();
        if parts.iter().any(|part| part.is_empty() || part.contains([' ', '\t', '\n', '?', '#', '%'])) {
            return Err(malformed());
        }
        let (kind, namespace, name) = match parts[..] {
            [kind, name] => (kind, None, name),
            [kind, namespace, name] => (kind, Some(namespace.to_owned()), name),
            _ => return Err(malformed()),
        };
        Ok(Self { kind: kind.to_lowercase(), namespace, name: name.to_owned() })
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{}/{namespace}/{}", self.kind, self.name),
            None => write!(f, "{}/{}", self.kind, self.name),
        }
    }
}

/// `name` or `namespace/name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct ServiceName {
    pub namespace: String,
    pub name: String,
}

impl FromStr for ServiceName {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let (namespace, name) = text.split_once('/').unwrap_or((DEFAULT_NAMESPACE, text));
        if !is_dns_label(namespace) || !is_dns_label(name) {
            let help =
                "write `name` or `namespace/name`, each of up to 63 lower-case letters, digits and hyphens";
            return Err(Malformed::new(text, "the name of a Service", help));
        }
        Ok(Self { namespace: namespace.to_owned(), name: name.to_owned() })
    }
}

impl fmt::Display for ServiceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.namespace != DEFAULT_NAMESPACE {
            write!(f, "{}/", self.namespace)?;
        }
        f.write_str(&self.name)
    }
}

pub fn is_dns_label(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && !text.starts_with('-')
        && !text.ends_with('-')
}

/// `80` or `53/udp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Port {
    pub number: u16,
    pub protocol: Protocol,
}

impl FromStr for Port {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let malformed = || {
            let help =
                "write a number from 1 to 65535, such as `80` or `53/udp`; other ports go under `spec`";
            Malformed::new(text, "a port", help)
        };
        let (number, protocol) = text.split_once('/').unwrap_or((text, "tcp"));
        let protocol = match protocol.to_ascii_lowercase().as_str() {
            "tcp" => Protocol::Tcp,
            "udp" => Protocol::Udp,
            _ => return Err(malformed()),
        };
        let number = number.parse().ok().filter(|number| *number > 0).ok_or_else(malformed)?;
        Ok(Self { number, protocol })
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.protocol {
            Protocol::Tcp => write!(f, "{}", self.number),
            Protocol::Udp => write!(f, "{}/udp", self.number),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Ip(IpAddr),
    /// Text with a `${...}` in it. An interpolated step has none.
    Template(String),
}

impl Address {
    pub fn ip(&self) -> Option<IpAddr> {
        match self {
            Self::Ip(ip) => Some(*ip),
            Self::Template(_) => None,
        }
    }
}

impl FromStr for Address {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        if text.contains("${") {
            return Ok(Self::Template(text.to_owned()));
        }
        // Providers show a floating address as a network of one host.
        let host = || text.parse::<IpNet>().ok().filter(|net| net.prefix_len() == net.max_prefix_len());
        text.parse().ok().or_else(|| host().map(|net| net.addr())).map(Self::Ip).ok_or_else(|| {
            Malformed::new(text, "an IP address", "write one address, such as `203.0.113.7` or `2001:db8::7`")
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ip(ip) => ip.fmt(f),
            Self::Template(text) => f.write_str(text),
        }
    }
}

/// `1.34`, or `1.30+` as some hosted clusters report it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KubernetesVersion {
    pub minor: u32,
    pub plus: bool,
}

impl Default for KubernetesVersion {
    fn default() -> Self {
        Self { minor: 34, plus: false }
    }
}

impl FromStr for KubernetesVersion {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let digits = text.trim_start_matches('v').strip_prefix("1.").map(|minor| minor.trim_end_matches('+'));
        let minor = digits.and_then(|digits| digits.parse().ok()).filter(|minor| (10..100).contains(minor));
        let help = "write a major and a minor version, such as \"1.30\" or \"1.30+\"";
        let minor = minor.ok_or_else(|| Malformed::new(text, "a Kubernetes version", help))?;
        Ok(Self { minor, plus: text.ends_with('+') })
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}{}", self.minor, if self.plus { "+" } else { "" })
    }
}
