//! Reads the annotations of one Service. An invalid one is noted, and read as if it were not there.

use ipnet::IpNet;

use super::{
    ALGORITHMS, Exposure, Invalid, Listener, MONITOR_TYPES, Monitor, POOL_PROTOCOLS, Port, Settings,
};
use super::{is_zone_defaulted, keys, shorten, values};
use crate::providers::cloudscale::ownership::default_name;
use crate::providers::cloudscale::wire::HttpCheck;
use crate::runtime::selector::Selector;
use crate::service::{Restriction, Service, misspelling};

struct Reader<'a> {
    service: &'a Service,
    invalid: Vec<Invalid>,
}

impl Settings {
    pub fn parse(service: &Service) -> Self {
        let mut read = Reader { service, invalid: Vec::new() };
        let selector = |text: &str| text.parse::<Selector>().map_err(|error| error.to_string());
        read.invalid.extend((!service.has_ipv4()).then_some(Invalid::OnlyIpv6));
        read.filled(keys::UUID, values::uuid);
        for key in [keys::ALLOWED_CIDRS, keys::VIP_ADDRESSES] {
            read.invalid.extend(misspelling(&service.metadata, key).map(Invalid::Restriction));
        }
        Self {
            name: read.get(keys::NAME, values::text).unwrap_or_else(|| default_name(&service.metadata.uid)),
            flavor: read.get(keys::FLAVOR, values::text).unwrap_or_else(|| "lb-standard".into()),
            zone: read.filled(keys::ZONE, values::text),
            is_zone_defaulted: is_zone_defaulted(service),
            vips: read.get(keys::VIP_ADDRESSES, values::vips).unwrap_or_default(),
            floating_ips: read.list(keys::FLOATING_IPS, values::network),
            algorithm: read.choice(keys::POOL_ALGORITHM, ALGORITHMS),
            ports: read.ports(),
            listener: read.listener(),
            monitor: read.monitor(),
            allowed_subnets: read.list(keys::ALLOWED_SUBNETS, values::uuid),
            selector: read.get(keys::NODE_SELECTOR, selector).unwrap_or_default(),
            exposure: read.exposure(),
            invalid: read.invalid,
        }
    }
}

impl Reader<'_> {
    fn get<T>(&mut self, key: &'static str, parse: impl Fn(&str) -> Result<T, String>) -> Option<T> {
        let value = self.service.metadata.annotation(key)?;
        parse(value)
            .map_err(|why| self.invalid.push(Invalid::Annotation { key, value: shorten(value), why }))
            .ok()
    }

    /// For the keys whose empty value means "unset".
    fn filled<T>(&mut self, key: &'static str, parse: fn(&str) -> Result<T, String>) -> Option<T> {
        self.get(key, |text| (!text.is_empty()).then(|| parse(text)).transpose()).flatten()
    }

    fn integer(&mut self, key: &'static str, default: u64) -> u64 {
        self.get(key, values::integer).unwrap_or(default)
    }

    /// The first choice is the default.
    fn choice(&mut self, key: &'static str, choices: &[&'static str]) -> &'static str {
        self.get(key, |text| values::choice(text, choices)).unwrap_or(choices[0])
    }

    fn list<T: Ord + Copy>(&mut self, key: &'static str, item: fn(&str) -> Result<T, String>) -> Vec<T> {
        self.get(key, |text| values::list(text, item)).unwrap_or_default()
    }

    /// Leaves out those that cannot be served.
    fn ports(&mut self) -> Vec<Port> {
        let spec = &self.service.spec;
        // Both govern TCP ports alone.
        let (tcp_pool, tcp_listener) = match spec.ports.iter().any(|port| port.protocol == "TCP") {
            true => (
                self.choice(keys::POOL_PROTOCOL, POOL_PROTOCOLS),
                self.choice(keys::LISTENER_PROTOCOL, &["tcp"]),
            ),
            false => ("tcp", "tcp"),
        };
        let health_port = self.service.is_local().then_some(spec.health_check_node_port);
        let port = |port: &crate::service::Port| {
            let (protocol, pool_protocol) = match port.protocol.as_str() {
                "TCP" => (tcp_listener, tcp_pool),
                "UDP" => ("udp", "udp"),
                other => return Err(Invalid::Protocol { port: port.port, protocol: other.into() }),
            };
            match (port.node_port, health_port) {
                (0, _) => Err(Invalid::NoNodePort(port.port)),
                (_, Some(0)) => Err(Invalid::NoHealthCheckPort),
                (node_port, _) => Ok(Port {
                    pool_name: if port.name.is_empty() {
                        protocol.into()
                    } else {
                        format!("{protocol}/{}", port.name)
                    },
                    pool_protocol,
                    listener_name: format!("{protocol}/{}", port.port),
                    protocol,
                    number: port.port,
                    node_port,
                    monitor_port: health_port.unwrap_or(node_port),
                }),
            }
        };
        let (mut ports, mut first_invalid) = (Vec::new(), None);
        for parsed in spec.ports.iter().map(port) {
            match parsed {
                Ok(port) => ports.push(port),
                Err(invalid) => first_invalid = first_invalid.or(Some(invalid)),
            }
        }
        self.invalid.extend(first_invalid);
        ports
    }

    fn listener(&mut self) -> Listener {
        Listener {
            allowed_cidrs: self.allowed_cidrs(),
            timeout_client_data_ms: self.integer(keys::TIMEOUT_CLIENT_DATA, 50_000),
            timeout_member_connect_ms: self.integer(keys::TIMEOUT_MEMBER_CONNECT, 5_000),
            timeout_member_data_ms: self.integer(keys::TIMEOUT_MEMBER_DATA, 50_000),
        }
    }

    /// Charts render "unset" as an empty list, so that does not lift the source ranges.
    fn allowed_cidrs(&mut self) -> Vec<IpNet> {
        let listed = self.list(keys::ALLOWED_CIDRS, values::network);
        match Restriction::of(&self.service.metadata, &self.service.spec.load_balancer_source_ranges) {
            Restriction::Unreadable(why) => self.invalid.push(Invalid::Restriction(why)),
            Restriction::Only { ranges, .. } if listed.is_empty() => return ranges,
            Restriction::Only { .. } | Restriction::Open => {}
        }
        listed
    }

    fn monitor(&mut self) -> Monitor {
        let kind = self.get(keys::MONITOR_TYPE, |text| values::choice(text, MONITOR_TYPES));
        let http = self.get(keys::MONITOR_HTTP, values::http_check).flatten();
        let kube_proxy =
            || HttpCheck { url_path: "/livez".into(), version: "1.0".into(), ..HttpCheck::default() };
        let (kind, http) = match kind {
            _ if self.service.is_local() => (Some("http"), Some(http.unwrap_or_else(kube_proxy))),
            Some("http" | "https") => (kind, Some(http.unwrap_or_default())),
            _ => (kind, None),
        };
        Monitor {
            kind,
            delay_s: self.integer(keys::MONITOR_DELAY, 2),
            timeout_s: self.integer(keys::MONITOR_TIMEOUT, 1),
            up_threshold: self.integer(keys::MONITOR_UP_THRESHOLD, 2),
            down_threshold: self.integer(keys::MONITOR_DOWN_THRESHOLD, 3),
            http,
        }
    }

    fn exposure(&mut self) -> Exposure {
        match self.filled(keys::FORCE_HOSTNAME, values::hostname) {
            Some(hostname) => Exposure::Hostname(hostname),
            None => Exposure::Addresses { ip_mode: self.choice(keys::IP_MODE, &["Proxy", "VIP"]) },
        }
    }
}
