//! What a Service asks for, read from its spec and annotations.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use lbsim_fakecloud::kubernetes::LabelSelector;
use lbsim_fakecloud::model::cloud::Protocol;
use serde::Deserialize;
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::checks::explained::{Reason, forwarding, lack_of_ipv4};
use crate::checks::traffic::{Restriction, misspelling};
use crate::journal::View;
use crate::model::objects::{SOURCE_RANGES, Service, is_dns_name};

pub const PREFIX: &str = "k8s.cloudscale.ch/loadbalancer-";
const NAME_CHARS_MAX: usize = 255;
const THRESHOLD_MAX: u32 = 10;
const ALGORITHMS: &[&str] = &["round_robin", "least_connections", "source_ip"];
const POOL_PROTOCOLS: &[&str] = &["tcp", "proxy", "proxyv2"];
const MONITOR_TYPES: &[&str] = &["ping", "tcp", "http", "https", "tls-hello", "udp-connect"];
const CIDRS: &str = "listener-allowed-cidrs";
const VIPS: &str = "vip-addresses";

pub fn annotation<'a>(service: &'a Service, suffix: &str) -> Option<&'a str> {
    let mut all = service.metadata.annotations.iter();
    all.find(|(key, _)| key.strip_prefix(PREFIX) == Some(suffix)).map(|(_, value)| value.as_str())
}

pub struct Wanted<'a> {
    pub ports: Vec<WantedPort>,
    pub name: Option<&'a str>,
    pub flavor: &'a str,
    pub zone: Option<&'a str>,
    pub vips: Vec<WantedVip>,
    pub floating_ips: Vec<IpNet>,
    pub algorithm: &'a str,
    pub tcp_pool_protocol: &'a str,
    pub hostname: Option<&'a str>,
    pub ip_mode: &'a str,
    /// `None` leaves the choice between the defaults to the controller.
    pub monitor_type: Option<&'a str>,
    /// Delay, timeout, up threshold, down threshold.
    pub monitor_numbers: [u32; 4],
    pub http: Http,
    pub allowed_cidrs: BTreeSet<IpNet>,
    /// Client data, member connect, member data.
    pub timeouts: [u32; 3],
    pub allowed_subnets: Vec<Uuid>,
    pub selector: LabelSelector,
    /// What is wrong with the Service. A setting that is wrong is taken to have its default.
    pub flaws: Vec<Reason>,
}

pub struct WantedPort {
    pub protocol: Protocol,
    pub port: u16,
    pub node_port: u16,
    pub monitor_port: u16,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WantedVip {
    pub subnet: Uuid,
    pub address: Option<IpAddr>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Http {
    expected_codes: Vec<String>,
    method: String,
    url_path: String,
    version: String,
    host: Option<String>,
}

impl Default for Http {
    fn default() -> Self {
        let (method, url_path, version) = ("GET".into(), "/".into(), "1.1".into());
        Self { expected_codes: vec!["200".into()], method, url_path, version, host: None }
    }
}

impl std::fmt::Display for Http {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let host = self.host.as_deref().unwrap_or_default();
        write!(
            f,
            "{} {host}{} HTTP/{} -> {}",
            self.method,
            self.url_path,
            self.version,
            self.expected_codes.join(",")
        )
    }
}

impl Http {
    fn is_valid(&self) -> bool {
        let code =
            |text: &str| text.parse::<u16>().ok().filter(|code| text.len() == 3 && (100..600).contains(code));
        let codes_are_valid = match &self.expected_codes[..] {
            [] => false,
            [range] if let Some((low, high)) = range.split_once('-') => {
                code(low).zip(code(high)).is_some_and(|(low, high)| low <= high)
            }
            codes => codes.iter().all(|text| code(text).is_some()),
        };
        let methods = ["CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE"];
        codes_are_valid
            && methods.contains(&self.method.as_str())
            && self.url_path.starts_with('/')
            && self.host.as_deref() != Some("")
            && (self.version == "1.1" || self.version == "1.0" && self.host.is_none())
    }
}

impl<'a> Wanted<'a> {
    pub fn read(service: &'a Service, view: &View) -> Self {
        let read = Reader::new(service);
        read.parsed("uuid", |text| (text.is_empty() || Uuid::try_parse(text).is_ok()).then_some(()));
        // Upstream reads the protocols for TCP ports alone.
        let has_tcp = service.ports().any(|(port, _)| port.protocol == Protocol::Tcp);
        let protocol = |suffix, choices| has_tcp.then(|| read.one_of(suffix, choices)).flatten();
        protocol("listener-protocol", &["tcp"][..]);
        let is_hostname =
            |text: &str| text.is_empty() || is_dns_name(text) && text.parse::<IpAddr>().is_err();
        let hostname = read.checked("force-hostname", is_hostname).filter(|text| !text.is_empty());
        let ip_mode = if hostname.is_some() { None } else { read.one_of("ip-mode", &["Proxy", "VIP"]) };
        let monitor_type = read.one_of("health-monitor-type", MONITOR_TYPES);
        let restriction = restriction(service, view);
        read.flaws
            .borrow_mut()
            .extend(restriction.reason_to_close().into_iter().chain(lack_of_ipv4(service)));
        read.list(CIDRS, parse_network);
        let livez = || Http { url_path: "/livez".into(), version: "1.0".into(), ..Http::default() };
        let http = read.parsed("health-monitor-http", parse_http).flatten();
        Self {
            ports: ports(service, &read),
            name: read
                .checked("name", |text| !text.trim().is_empty() && text.chars().count() <= NAME_CHARS_MAX),
            flavor: read.checked("flavor", |text| !text.is_empty()).unwrap_or("lb-standard"),
            zone: annotation(service, "zone").filter(|text| !text.is_empty()),
            vips: read
                .parsed(
                    VIPS,
                    |text| if is_unset(text) { Some(Vec::new()) } else { serde_json::from_str(text).ok() },
                )
                .unwrap_or_default(),
            floating_ips: read.list("floating-ips", parse_network).unwrap_or_default(),
            algorithm: read.one_of("pool-algorithm", ALGORITHMS).unwrap_or("round_robin"),
            tcp_pool_protocol: protocol("pool-protocol", POOL_PROTOCOLS).unwrap_or("tcp"),
            hostname,
            ip_mode: ip_mode.unwrap_or("Proxy"),
            monitor_type: if service.is_local() { Some("http") } else { monitor_type },
            monitor_numbers: [
                read.number("health-monitor-delay-s", 2),
                read.number("health-monitor-timeout-s", 1),
                read.threshold("health-monitor-up-threshold", 2),
                read.threshold("health-monitor-down-threshold", 3),
            ],
            http: http.or_else(|| service.is_local().then(livez)).unwrap_or_default(),
            allowed_cidrs: restriction.ranges.iter().copied().collect(),
            timeouts: [
                read.number("timeout-client-data-ms", 50_000),
                read.number("timeout-member-connect-ms", 5_000),
                read.number("timeout-member-data-ms", 50_000),
            ],
            allowed_subnets: read
                .list("listener-allowed-subnets", |text| Uuid::try_parse(text).ok())
                .unwrap_or_default(),
            selector: read.parsed("node-selector", LabelSelector::parse).unwrap_or_default(),
            flaws: read.flaws.take(),
        }
    }
}

/// The floating IPs that a Service lists, whatever else is wrong with it.
pub fn floating_ips(service: &Service) -> Vec<IpNet> {
    Reader::new(service).list("floating-ips", parse_network).unwrap_or_default()
}

/// Whether the Service has plainly let go of this floating IP, which a list that is unreadable does not say.
pub fn gives_up(service: &Service, network: IpNet) -> bool {
    let read = Reader::new(service);
    !read.list("floating-ips", parse_network).unwrap_or_default().contains(&network)
        && read.flaws.take().is_empty()
}

/// The provider's own list of clients takes the place of Kubernetes' source ranges, unless it is empty.
pub fn restriction(service: &Service, view: &View) -> Restriction {
    let given =
        |suffix| annotation(service, suffix).filter(|text| !matches!(text.trim(), "" | "null" | "[]"));
    let (mut restriction, read) = (Restriction::of(service, view), Reader::new(service));
    let key = |suffix: &str| [PREFIX, suffix].concat();
    if given(CIDRS).is_some() {
        match read.list(CIDRS, parse_network) {
            Some(ranges) if ranges.is_empty() => {}
            Some(ranges) => restriction.ranges = ranges,
            None => restriction.unclear = Some(key(CIDRS)),
        }
    }
    match given(VIPS).map(serde_json::from_str::<Vec<WantedVip>>) {
        Some(Ok(vips)) => restriction.is_private = !vips.is_empty(),
        Some(Err(_)) => restriction.unclear = Some(key(VIPS)),
        None => {}
    }
    // A private load balancer has no IPv6 address, and an empty list of ranges would admit everyone.
    let has_only_ipv6 =
        !restriction.ranges.is_empty() && restriction.ranges.iter().all(|it| it.addr().is_ipv6());
    restriction.is_unenforceable |= restriction.is_private && has_only_ipv6;
    let misspelt = [CIDRS, VIPS].into_iter().find_map(|suffix| misspelling(service, &key(suffix)));
    Restriction { unclear: restriction.unclear.or(misspelt), ..restriction }
}

/// Whether the Service chooses a monitor that may pass a node without a pod, or fail one that has one.
pub fn has_own_monitor(service: &Service) -> bool {
    let has_udp = service.ports().any(|(port, _)| port.protocol == Protocol::Udp);
    let has_options = annotation(service, "health-monitor-http").is_some_and(|text| text.contains('"'));
    match annotation(service, "health-monitor-type") {
        _ if service.is_local() => has_options,
        None | Some("udp-connect") => false,
        Some("ping") => true,
        Some(_) => has_udp || has_options,
    }
}

/// Whether this setting of a pool or its monitor is absent or valid.
pub fn is_readable(service: &Service, suffix: &str) -> bool {
    annotation(service, suffix).is_none_or(|text| match suffix {
        "pool-algorithm" => ALGORITHMS.contains(&text),
        "pool-protocol" => POOL_PROTOCOLS.contains(&text),
        "health-monitor-type" => MONITOR_TYPES.contains(&text),
        _ => parse_http(text).is_some(),
    })
}

/// The annotations that another setting, or the kind of the ports, leaves with nothing to govern.
pub fn idle_keys(service: &Service, has_ip_mode: bool) -> Vec<String> {
    let is_set = |suffix| annotation(service, suffix).is_some_and(|text| !text.is_empty());
    let has_tcp = service.ports().any(|(port, _)| port.protocol == Protocol::Tcp);
    let probes_by_http =
        service.is_local() || matches!(annotation(service, "health-monitor-type"), Some("http" | "https"));
    let options = annotation(service, "health-monitor-http").and_then(|text| serde_json::from_str(text).ok());
    let known = ["expected_codes", "method", "url_path", "version", "host"];
    let has_unknown_key =
        options.is_some_and(|all: Map<_, _>| all.keys().any(|key| !known.contains(&&**key)));
    let rules = [
        ("ip-mode", is_set("force-hostname") || !has_ip_mode),
        ("pool-protocol", !has_tcp),
        ("health-monitor-type", service.is_local()),
        ("health-monitor-http", !probes_by_http || has_unknown_key),
    ];
    let idle = rules.into_iter().filter(|(suffix, is_idle)| *is_idle && is_set(suffix));
    idle.map(|(suffix, _)| format!("{PREFIX}{suffix}")).collect()
}

/// The keys that look like an attempt at a restriction.
pub fn misspelt_keys(service: &Service) -> impl Iterator<Item = String> {
    let keys = [format!("{PREFIX}{CIDRS}"), format!("{PREFIX}{VIPS}"), SOURCE_RANGES.into()];
    keys.into_iter().filter_map(|key| misspelling(service, &key))
}

pub fn named_uuid(service: &Service) -> Option<Uuid> {
    Uuid::try_parse(annotation(service, "uuid")?).ok()
}

fn ports(service: &Service, read: &Reader) -> Vec<WantedPort> {
    let wanted = |port: &crate::model::objects::ServicePort| {
        let (protocol, node_port) =
            forwarding(port).map_err(|flaw| read.flaws.borrow_mut().push(flaw)).ok()?;
        let monitor_port = service.spec.health_check_node_port.unwrap_or(node_port);
        Some(WantedPort { protocol, port: port.port, node_port, monitor_port })
    };
    service.spec.ports.iter().filter_map(wanted).collect()
}

/// Upstream takes these for an empty list.
fn is_unset(text: &str) -> bool {
    matches!(text.trim(), "" | "null")
}

fn parse_network(text: &str) -> Option<IpNet> {
    text.parse()
        .map(|network: IpNet| network.trunc())
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        .ok()
}

/// The inner `None` is an object without keys. Upstream passes over a key that is unknown or empty.
fn parse_http(text: &str) -> Option<Option<Http>> {
    let mut keys: Map<String, Value> = serde_json::from_str(text).ok()?;
    if keys.is_empty() {
        return Some(None);
    }
    keys.retain(|_, value| {
        !value.is_null() && value != "" && value.as_array().is_none_or(|it| !it.is_empty())
    });
    Http::deserialize(keys).ok().filter(Http::is_valid).map(Some)
}

/// Reads annotations, and notes each that it cannot.
struct Reader<'a> {
    service: &'a Service,
    flaws: RefCell<Vec<Reason>>,
}

impl<'a> Reader<'a> {
    fn new(service: &'a Service) -> Self {
        Self { service, flaws: RefCell::default() }
    }

    fn parsed<T>(&self, suffix: &str, parse: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let text = annotation(self.service, suffix)?;
        parse(text).or_else(|| {
            let key = format!("{PREFIX}{suffix}");
            let flaw = Reason::new(format_args!("{text:?} is not a valid {key}"), [&key]);
            // These say which nodes may be targets.
            let governs_targets = matches!(suffix, "node-selector" | "listener-allowed-subnets");
            self.flaws.borrow_mut().push(if governs_targets { flaw.stopping_everything() } else { flaw });
            None
        })
    }

    fn checked(&self, suffix: &str, is_valid: impl FnOnce(&str) -> bool) -> Option<&'a str> {
        self.parsed(suffix, |text| is_valid(text).then_some(text))
    }

    fn one_of(&self, suffix: &str, choices: &[&str]) -> Option<&'a str> {
        self.checked(suffix, |text| choices.contains(&text))
    }

    fn number(&self, suffix: &str, default: u32) -> u32 {
        let positive =
            |text: &str| text.parse::<i32>().ok().filter(|number| *number > 0).map(i32::unsigned_abs);
        self.parsed(suffix, positive).unwrap_or(default)
    }

    /// A controller may leave it to the API to refuse a large one.
    fn threshold(&self, suffix: &str, default: u32) -> u32 {
        let number = self.number(suffix, default);
        let flaw = Reason::new(format_args!("{number} is too large for {suffix}"), ["threshold"]);
        self.flaws.borrow_mut().extend((number > THRESHOLD_MAX).then_some(flaw));
        number
    }

    fn list<T>(&self, suffix: &str, parse: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
        self.parsed(suffix, |text| match text {
            _ if is_unset(text) => Some(Vec::new()),
            _ => serde_json::from_str::<Vec<String>>(text).ok()?.iter().map(|item| parse(item)).collect(),
        })
    }
}

/// Whether a key has the provider's prefix, and is none that upstream reads.
pub fn is_unknown(key: &str) -> bool {
    key.starts_with("k8s.cloudscale.ch/")
        && !key.strip_prefix(PREFIX).is_some_and(super::generate::is_setting)
}
