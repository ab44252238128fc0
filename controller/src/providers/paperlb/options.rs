//! The command line: upstream's flags, and ours for pacing.

use std::time::Duration;

use crate::runtime::ccm::{self, table};
use crate::runtime::flags::{Error, Flag, FlagSet};
use crate::runtime::leader;
use crate::runtime::program::{self, ClusterAccess, Command, Logging, Settings};
use crate::runtime::serving::{plain_address, split_serving};

const LEASE_NAME: &str = "ccd53c55.paperlb.com";

pub const METRICS_ADDRESS: Flag =
    Flag::value("metrics-bind-address", "ADDRESS", ":8080", "Where /metrics is served; 0 turns it off");
pub const METRICS_SECURE: Flag = Flag::boolean(
    "metrics-secure",
    false,
    "Serve /metrics over HTTPS, and only to callers whom the API server allows",
);
pub const PROBE_ADDRESS: Flag = Flag::value(
    "health-probe-bind-address",
    "ADDRESS",
    ":8081",
    "Where /healthz and /readyz are served; 0 turns them off",
);
pub const LOG_LEVEL: Flag =
    Flag::value("zap-log-level", "LEVEL", "info", "debug, or a number from 1, adds debug logs");
pub const LOG_ENCODER: Flag = Flag::value("zap-encoder", "FORMAT", "console", "console or json");
pub const PRINT_CRDS: Flag =
    Flag::boolean("print-crds", false, "Print both CustomResourceDefinitions and exit");
const ALLOW_TARGET_NAMES: Flag = Flag::boolean(
    "allow-target-names",
    false,
    "Push a LoadBalancer whose target is a DNS name. One that does not resolve stops all changes on its proxy",
);
const LEADER_ELECT: Flag = Flag::boolean("leader-elect", false, "Act only while holding the Lease");
const LEASE_NAMESPACE: Flag = Flag::value(
    "leader-elect-resource-namespace",
    "NAME",
    "",
    "The namespace of the Lease; without it, that of the pod or the kubeconfig",
);

pub const FLAGS: FlagSet = FlagSet {
    flags: &[
        METRICS_ADDRESS,
        METRICS_SECURE,
        PROBE_ADDRESS,
        table::RESYNC_PERIOD,
        ALLOW_TARGET_NAMES,
        LEADER_ELECT,
        LEASE_NAMESPACE,
        table::LEASE_DURATION,
        table::RENEW_DEADLINE,
        table::RETRY_PERIOD,
        table::KUBECONFIG,
        LOG_LEVEL,
        LOG_ENCODER,
        PRINT_CRDS,
    ],
    ignored_booleans: &["zap-devel"],
    ignored_values: &["zap-stacktrace-level", "zap-time-encoding"],
};

pub struct Options {
    pub resync_period: Duration,
    pub allows_names: bool,
    pub leader: Option<leader::Settings>,
}

impl Options {
    pub fn parse(args: &[String], own_namespace: &str) -> Result<Self, Error> {
        let values = FLAGS.parse(args)?;
        let namespace = values.optional(LEASE_NAMESPACE).unwrap_or(own_namespace);
        let lease = || ccm::named_lease(&values, namespace.into(), LEASE_NAME.into());
        Ok(Self {
            resync_period: values.period(table::RESYNC_PERIOD)?,
            allows_names: values.boolean(ALLOW_TARGET_NAMES),
            leader: values.boolean(LEADER_ELECT).then(lease).transpose()?,
        })
    }
}

pub fn parse_command(args: &[String]) -> Result<Command, program::Error> {
    // Only the program knows its own namespace.
    let elects = Options::parse(args, "default")?.leader.is_some();
    let values = FLAGS.parse(args)?;
    if values.boolean(PRINT_CRDS) {
        return super::crds::yaml()
            .map(Command::Print)
            .map_err(|error| program::Error::Usage(error.to_string()));
    }
    let verbosity = match values.text(LOG_LEVEL).to_ascii_lowercase().as_str() {
        "info" | "error" | "panic" => 0,
        "debug" => 4,
        _ => values
            .parsed::<std::num::NonZeroU8>(LOG_LEVEL, "debug, info, error or a number from 1")?
            .get()
            .saturating_add(3),
    };
    let json = match values.text(LOG_ENCODER) {
        "console" => false,
        "json" => true,
        _ => return Err(values.invalid(LOG_ENCODER, "console or json").into()),
    };
    let (health, metrics) =
        (plain_address(&values, PROBE_ADDRESS)?, plain_address(&values, METRICS_ADDRESS)?);
    Ok(Command::Run(Settings {
        cluster: ClusterAccess::by_kubeconfig(&values),
        elects,
        listeners: split_serving(health, metrics, values.boolean(METRICS_SECURE)),
        logging: Logging { verbosity, json },
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lease(line: &str) -> Option<String> {
        let args: Vec<_> = line.split_whitespace().map(String::from).collect();
        let leader = Options::parse(&args, "paperlb-system").unwrap().leader;
        leader.map(|lease| format!("{}/{}", lease.namespace, lease.name))
    }

    #[test]
    fn upstreams_manifest_shares_upstreams_lease() {
        let shipped =
            "--health-probe-bind-address=:8081 --metrics-bind-address=127.0.0.1:8080 --leader-elect";
        assert_eq!(lease(shipped).unwrap(), "paperlb-system/ccd53c55.paperlb.com");
        assert_eq!(lease("-zap-devel -zap-time-encoding iso8601"), None);
    }
}
