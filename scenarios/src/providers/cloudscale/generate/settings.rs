//! Valid and invalid values of every annotation.

use crate::explore::Setting;
use crate::providers::cloudscale::wanted::PREFIX;

type Values = &'static [&'static str];

const NOT_NUMBERS: Values = &["0", "-1", "", "1.5", "soon", "2147483648", " 3"];
const SMALL_NUMBERS: Values = &["1", "2", "3", "5"];
const TIMEOUTS: Values = &["1", "5000", "50000", "2147483647"];

/// A key's suffix, its valid values and its invalid ones. A valid value may still be one that cannot be served.
const SETTINGS: [(&str, Values, Values); 24] = [
    (
        "uuid",
        &["${spare.uuid}", "${spare.uuid}", "${second.uuid}", "", "00000000-0000-4000-8000-000000000001"],
        &["web", "${other-cluster.uuid}"],
    ),
    ("config-version", &["1", "2", ""], &["latest"]),
    ("name", &["shop", "shop", "by-hand", "k8s-service-web"], &[""]),
    ("flavor", &["lb-standard", "lb-standard", "lb-huge"], &[""]),
    ("zone", &["rma1", "rma1", "lpg1", "mars1", ""], &["mars 1"]),
    (
        "vip-addresses",
        &[
            "[]",
            "",
            "null",
            r#"[{"subnet": "${server.interfaces.1.addresses.0.subnet.uuid}"}]"#,
            r#"[{"subnet": "${subnet.uuid}"}]"#,
            r#"[{"subnet": "${subnet.uuid}", "address": "10.77.0.100"}]"#,
            r#"[{"subnet": "${subnet.uuid}", "address": "10.78.0.100"}]"#,
            r#"[{"subnet": "00000000-0000-4000-8000-000000000002"}]"#,
        ],
        &["{}", r#"[{"subnet": "office"}]"#, r#"[{"subnet": "${subnet.uuid}", "port": 80}]"#],
    ),
    (
        "floating-ips",
        &[
            r#"["${ip4.network}"]"#,
            r#"["${ip4.network}"]"#,
            r#"["${ip4.network.address}"]"#,
            r#"["${ip6.network}"]"#,
            r#"["${ip4.network}", "${ip6.network}"]"#,
            r#"["${ip4.network}", "${ip4.network}"]"#,
            r#"["${far-ip.network}"]"#,
            r#"["${their-ip.network}"]"#,
            r#"["${ip6.network}", "198.18.99.99/32"]"#,
            "[]",
            "",
            "null",
        ],
        &["${ip4.network}", r#"["nowhere"]"#, "[4]"],
    ),
    ("pool-algorithm", &["round_robin", "least_connections", "source_ip"], &["", "random", "ROUND_ROBIN"]),
    ("pool-protocol", &["tcp", "proxy", "proxyv2"], &["", "udp", "http"]),
    ("force-hostname", &["lb.example.com", "other.example.com", ""], &["LB.example.com", "192.0.2.1", "a b"]),
    ("ip-mode", &["Proxy", "VIP"], &["", "vip"]),
    ("health-monitor-delay-s", SMALL_NUMBERS, NOT_NUMBERS),
    ("health-monitor-timeout-s", SMALL_NUMBERS, NOT_NUMBERS),
    ("health-monitor-up-threshold", SMALL_NUMBERS, &["", "0", "two", "11"]),
    ("health-monitor-down-threshold", SMALL_NUMBERS, NOT_NUMBERS),
    (
        "health-monitor-type",
        &["ping", "tcp", "http", "http", "https", "tls-hello", "udp-connect"],
        &["", "grpc"],
    ),
    (
        "health-monitor-http",
        &[
            "{}",
            "{ }",
            r#"{"url_path": "/healthz"}"#,
            r#"{"version": "1.0"}"#,
            r#"{"path": "/"}"#,
            r#"{"expected_codes": [], "host": ""}"#,
            r#"{"host": "example.com"}"#,
            r#"{"host": "example.org", "method": "HEAD"}"#,
            r#"{"expected_codes": ["200", "204"]}"#,
            r#"{"expected_codes": ["200-299"], "version": "1.1"}"#,
        ],
        &[
            "",
            "null",
            "[]",
            r#"{"method": "FETCH"}"#,
            r#"{"url_path": "healthz"}"#,
            r#"{"version": "1.0", "host": "example.com"}"#,
        ],
    ),
    ("listener-protocol", &["tcp"], &["", "udp", "http"]),
    (
        "listener-allowed-cidrs",
        &[
            "",
            "[]",
            r#"["192.0.2.0/24"]"#,
            r#"["192.0.2.7/24", "192.0.2.0/24"]"#,
            r#"["203.0.113.7", "2001:db8::/32"]"#,
            r#"["2001:db8::/32", "203.0.113.7/32"]"#,
            "null",
        ],
        &["192.0.2.0/24", r#"["192.0.2.0/33"]"#, r#"[""]"#],
    ),
    ("timeout-client-data-ms", TIMEOUTS, NOT_NUMBERS),
    ("timeout-member-connect-ms", TIMEOUTS, NOT_NUMBERS),
    ("timeout-member-data-ms", TIMEOUTS, NOT_NUMBERS),
    (
        "listener-allowed-subnets",
        &["", "[]", r#"["${server.interfaces.1.addresses.0.subnet.uuid}"]"#, r#"["${subnet.uuid}"]"#],
        &["null", r#"["office"]"#],
    ),
    (
        "node-selector",
        &["", "pool=a", "pool!=a", "pool in (a, b)", "!pool", "pool=c", "kubernetes.io/hostname=node-1"],
        &["pool in a", "=a", "pool=a,,"],
    ),
];

/// These tie Services to each other and to the cloud, where most can go wrong.
const FAVOURED: [&str; 5] = ["uuid", "floating-ips", "floating-ips", "node-selector", "vip-addresses"];

pub fn is_setting(suffix: &str) -> bool {
    SETTINGS.iter().any(|(own, ..)| *own == suffix)
}

pub fn all() -> Vec<Setting> {
    let with_weight = |&(suffix, valid, invalid): &(&str, Values, Values)| {
        let weight = 1 + FAVOURED.iter().filter(|favoured| **favoured == suffix).count();
        std::iter::repeat_n(Setting { key: format!("{PREFIX}{suffix}"), valid, invalid }, weight)
    };
    SETTINGS.iter().flat_map(with_weight).collect()
}
