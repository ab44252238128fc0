//! The annotations that the controller reads or writes.

macro_rules! keys {
    ($($name:ident = $suffix:literal,)*) => {
        $(pub const $name: &str = concat!("k8s.cloudscale.ch/loadbalancer-", $suffix);)*
        pub const ALL: &[&str] = &[$($name),*];
    };
}

keys! {
    UUID = "uuid",
    CONFIG_VERSION = "config-version",
    NAME = "name",
    FLAVOR = "flavor",
    ZONE = "zone",
    VIP_ADDRESSES = "vip-addresses",
    FLOATING_IPS = "floating-ips",
    POOL_ALGORITHM = "pool-algorithm",
    POOL_PROTOCOL = "pool-protocol",
    FORCE_HOSTNAME = "force-hostname",
    IP_MODE = "ip-mode",
    MONITOR_DELAY = "health-monitor-delay-s",
    MONITOR_TIMEOUT = "health-monitor-timeout-s",
    MONITOR_UP_THRESHOLD = "health-monitor-up-threshold",
    MONITOR_DOWN_THRESHOLD = "health-monitor-down-threshold",
    MONITOR_TYPE = "health-monitor-type",
    MONITOR_HTTP = "health-monitor-http",
    LISTENER_PROTOCOL = "listener-protocol",
    ALLOWED_CIDRS = "listener-allowed-cidrs",
    TIMEOUT_CLIENT_DATA = "timeout-client-data-ms",
    TIMEOUT_MEMBER_CONNECT = "timeout-member-connect-ms",
    TIMEOUT_MEMBER_DATA = "timeout-member-data-ms",
    ALLOWED_SUBNETS = "listener-allowed-subnets",
    NODE_SELECTOR = "node-selector",
}

/// The zone that we wrote to the Service. Unlike one that the user chose, it goes with the load balancer.
pub const DEFAULTED_ZONE: &str = "lbsim.dev/defaulted-zone";

/// The load balancers of a live Service that are being deleted. A delete can take effect long after it was sent,
/// so even after a restart none of these may be published again.
pub const RETIRED: &str = "lbsim.dev/retired-load-balancers";
