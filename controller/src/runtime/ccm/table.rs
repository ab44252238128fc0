//! The flags of a cloud-controller-manager.

use crate::runtime::flags::{Flag, FlagSet};

pub const CONTROLLERS: Flag = Flag::value(
    "controllers",
    "LIST",
    "*",
    "Which of service, cloud-node and cloud-node-lifecycle run: * is all, and -name leaves one out. \
     With a class, the default is service",
);
pub const CLASS: Flag = Flag::value(
    "load-balancer-class",
    "CLASS",
    "",
    "Serve only Services of this spec.loadBalancerClass, in place of those with none",
);
pub const DRY_RUN: Flag =
    Flag::boolean("dry-run", false, "Print the plan for every Service and write nothing");
pub const RESYNC_PERIOD: Flag = Flag::value(
    "resync-period",
    "DURATION",
    "5m",
    "How often drift is repaired, and the longest retry delay",
);
pub const ORPHAN_GRACE: Flag = Flag::value(
    "orphan-grace",
    "DURATION",
    "24h",
    "How long to keep what a Service left behind, if the controller did not see it being deleted",
);
pub const SERVICE_WORKERS: Flag =
    Flag::value("concurrent-service-syncs", "COUNT", "1024", "How many Services are reconciled at once");
pub const NODE_MONITOR_PERIOD: Flag = Flag::value(
    "node-monitor-period",
    "DURATION",
    "5s",
    "How often the server of an unready Node is checked",
);
pub const NODE_STATUS_UPDATE_FREQUENCY: Flag =
    Flag::value("node-status-update-frequency", "DURATION", "5m", "How often Node addresses are refreshed");

pub const LEADER_ELECT: Flag = Flag::boolean("leader-elect", true, "Act only while holding the Lease");
pub const LEASE_NAME: Flag = Flag::value(
    "leader-elect-resource-name",
    "NAME",
    "cloud-controller-manager",
    "The name of the Lease. With a class, the default is derived from the class",
);
pub const LEASE_NAMESPACE: Flag =
    Flag::value("leader-elect-resource-namespace", "NAME", "kube-system", "The namespace of the Lease");
pub const LEASE_KIND: Flag =
    Flag::value("leader-elect-resource-lock", "KIND", "leases", "The kind of lock; there is no other");
pub const LEASE_DURATION: Flag =
    Flag::value("leader-elect-lease-duration", "DURATION", "15s", "How long others wait for a silent leader");
pub const RENEW_DEADLINE: Flag =
    Flag::value("leader-elect-renew-deadline", "DURATION", "10s", "How long a leader acts without a renewal");
pub const RETRY_PERIOD: Flag =
    Flag::value("leader-elect-retry-period", "DURATION", "2s", "How often the Lease is renewed or tried for");

pub const KUBECONFIG: Flag =
    Flag::value("kubeconfig", "FILE", "", "How to reach the cluster; without it, the pod's service account");
pub const MASTER: Flag =
    Flag::value("master", "URL", "", "The API server's address, overriding the kubeconfig");
pub const FALLBACK_MASTER: Flag = Flag::value(
    "fallback-master",
    "URL",
    "",
    "Another https:// address of the API server, used if at the start only that one answers",
);
pub const BIND_ADDRESS: Flag = Flag::value("bind-address", "IP", "0.0.0.0", "Where --secure-port listens");
pub const SECURE_PORT: Flag =
    Flag::value("secure-port", "PORT", "10258", "The HTTPS port for /healthz and /metrics; 0 turns it off");
pub const OPEN_PATHS: Flag = Flag::value(
    "authorization-always-allow-paths",
    "LIST",
    "/healthz,/readyz,/livez",
    "With /metrics in it, anyone may read that; otherwise the API server is asked. Health is always open",
);
pub const TLS_CERT_FILE: Flag = Flag::value(
    "tls-cert-file",
    "FILE",
    "",
    "The PEM chain for --secure-port; without it, a self-signed one",
);
pub const TLS_KEY_FILE: Flag =
    Flag::value("tls-private-key-file", "FILE", "", "The PEM key of --tls-cert-file");
pub const TLS_MIN_VERSION: Flag = Flag::value(
    "tls-min-version",
    "VERSION",
    "VersionTLS12",
    "VersionTLS13 refuses TLS 1.2 on --secure-port",
);
pub const VERBOSITY: Flag =
    Flag::value("v", "LEVEL", "0", "4 adds debug logs, and 6 those of the Kubernetes client");
pub const LOGGING_FORMAT: Flag = Flag::value("logging-format", "FORMAT", "text", "text or json");

pub const FLAGS: FlagSet = FlagSet {
    flags: &[
        CONTROLLERS,
        CLASS,
        DRY_RUN,
        RESYNC_PERIOD,
        ORPHAN_GRACE,
        SERVICE_WORKERS,
        NODE_MONITOR_PERIOD,
        NODE_STATUS_UPDATE_FREQUENCY,
        LEADER_ELECT,
        LEASE_NAME,
        LEASE_NAMESPACE,
        LEASE_KIND,
        LEASE_DURATION,
        RENEW_DEADLINE,
        RETRY_PERIOD,
        KUBECONFIG,
        MASTER,
        FALLBACK_MASTER,
        BIND_ADDRESS,
        SECURE_PORT,
        OPEN_PATHS,
        TLS_CERT_FILE,
        TLS_KEY_FILE,
        TLS_MIN_VERSION,
        VERBOSITY,
        LOGGING_FORMAT,
    ],
    ignored_booleans: &[
        "add-dir-header",
        "allocate-node-cidrs",
        "allow-untagged-cloud",
        "alsologtostderr",
        "authentication-skip-lookup",
        "authentication-tolerate-lookup-failure",
        "configure-cloud-routes",
        "contention-profiling",
        "disable-http2-serving",
        "enable-leader-migration",
        "log-json-split-stream",
        "log-text-split-stream",
        "logtostderr",
        "one-output",
        "permit-address-sharing",
        "permit-port-sharing",
        "profiling",
        "skip-headers",
        "skip-log-headers",
        "use-service-account-credentials",
    ],
    ignored_values: &[
        "allow-metric-labels",
        "allow-metric-labels-manifest",
        "authentication-kubeconfig",
        "authentication-token-webhook-cache-ttl",
        "authorization-kubeconfig",
        "authorization-webhook-cache-authorized-ttl",
        "authorization-webhook-cache-unauthorized-ttl",
        "cert-dir",
        "cidr-allocator-type",
        "client-ca-file",
        "cloud-config",
        "cloud-provider",
        "cluster-cidr",
        "cluster-name",
        "concurrent-node-status-updates",
        "concurrent-node-syncs",
        "controller-start-interval",
        "disabled-metrics",
        "emulated-version",
        "external-cloud-volume-plugin",
        "feature-gates",
        "http2-max-streams-per-connection",
        "kube-api-burst",
        "kube-api-content-type",
        "kube-api-qps",
        "leader-migration-config",
        "log-backtrace-at",
        "log-dir",
        "log-file",
        "log-file-max-size",
        "log-flush-frequency",
        "log-json-info-buffer-size",
        "log-text-info-buffer-size",
        "min-compatibility-version",
        "min-resync-period",
        "node-sync-period",
        "requestheader-allowed-names",
        "requestheader-client-ca-file",
        "requestheader-extra-headers-prefix",
        "requestheader-group-headers",
        "requestheader-uid-headers",
        "requestheader-username-headers",
        "route-reconciliation-period",
        "show-hidden-metrics-for-version",
        "stderrthreshold",
        "tls-cipher-suites",
        "tls-curve-preferences",
        "tls-sni-cert-key",
        "vmodule",
        "webhook-bind-address",
        "webhook-cert-dir",
        "webhook-secure-port",
        "webhook-tls-cert-file",
        "webhook-tls-private-key-file",
        "webhooks",
    ],
};
