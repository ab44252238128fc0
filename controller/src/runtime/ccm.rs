//! The command line that cloud-controller-manager programs share.

pub mod table;

use std::num::NonZeroU16;
use std::time::Duration;

use super::flags::{self, Error, Values};
use super::leader;
use super::names::{is_qualified_name, is_subdomain};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    pub resync_period: Duration,
    pub orphan_grace: Duration,
    pub service_workers: usize,
    pub node_monitor_period: Duration,
    pub node_status_update_frequency: Duration,
    pub load_balancer_class: Option<String>,
    pub dry_run: bool,
    pub controllers: Controllers,
    /// `None` when the program acts without a Lease.
    pub leader: Option<leader::Settings>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Controllers {
    pub service: bool,
    pub node: bool,
    pub node_lifecycle: bool,
}

impl Options {
    pub fn parse(args: &[String]) -> Result<Self, Error> {
        Self::read(&table::FLAGS.parse(args)?)
    }

    /// For a program that has more flags than these.
    pub fn read(values: &Values) -> Result<Self, Error> {
        let class = class(values)?;
        let dry_run = values.boolean(table::DRY_RUN);
        let elects = values.boolean(table::LEADER_ELECT) && !dry_run;
        let workers: NonZeroU16 = values.parsed(table::SERVICE_WORKERS, "a number from 1 to 65535")?;
        Ok(Self {
            resync_period: values.period(table::RESYNC_PERIOD)?,
            orphan_grace: values.period(table::ORPHAN_GRACE)?,
            service_workers: workers.get().into(),
            node_monitor_period: values.period(table::NODE_MONITOR_PERIOD)?,
            node_status_update_frequency: values.period(table::NODE_STATUS_UPDATE_FREQUENCY)?,
            load_balancer_class: class.map(String::from),
            dry_run,
            controllers: controllers(values, class)?,
            leader: elects.then(|| lease(values, class)).transpose()?,
        })
    }
}

fn class<'a>(values: &Values<'a>) -> Result<Option<&'a str>, Error> {
    match values.optional(table::CLASS) {
        Some(class) if !is_qualified_name(class) => {
            Err(values.invalid(table::CLASS, "a name with an optional domain, such as example.com/internal"))
        }
        class => Ok(class),
    }
}

fn controllers(values: &Values, class: Option<&str>) -> Result<Controllers, Error> {
    const SERVICE: [&str; 2] = ["service", "service-lb-controller"];
    const NODE: [&str; 2] = ["cloud-node", "cloud-node-controller"];
    const NODE_LIFECYCLE: [&str; 2] = ["cloud-node-lifecycle", "cloud-node-lifecycle-controller"];
    const ROUTE: [&str; 2] = ["route", "node-route-controller"];

    // A class means that another controller runs too, and the Nodes are its to manage.
    let beside_another = class.is_some() && !values.is_given(table::CONTROLLERS);
    let items = if beside_another { vec!["service"] } else { values.list(table::CONTROLLERS) };
    let names = |item: &str, names: &[&str]| names.contains(&item.strip_prefix('-').unwrap_or(item));
    let known = [SERVICE, NODE, NODE_LIFECYCLE, ROUTE];
    if let Some(item) = items.iter().find(|item| **item != "*" && !names(item, known.as_flattened())) {
        let expected = "*, service, cloud-node, cloud-node-lifecycle or route";
        return Err(flags::invalid(table::CONTROLLERS.name, item, expected));
    }
    // As upstream, the first mention of a controller decides.
    let runs = |aliases: [&str; 2]| match items.iter().find(|item| names(item, &aliases)) {
        Some(item) => !item.starts_with('-'),
        None => items.contains(&"*"),
    };
    Ok(Controllers { service: runs(SERVICE), node: runs(NODE), node_lifecycle: runs(NODE_LIFECYCLE) })
}

fn lease(values: &Values, class: Option<&str>) -> Result<leader::Settings, Error> {
    let name = match class {
        Some(class) if !values.is_given(table::LEASE_NAME) => class_lease_name(class),
        _ => values.text(table::LEASE_NAME).to_owned(),
    };
    named_lease(values, values.text(table::LEASE_NAMESPACE).to_owned(), name)
}

/// A Lease with the timing that the flags give.
pub fn named_lease(values: &Values, namespace: String, name: String) -> Result<leader::Settings, Error> {
    let settings = leader::Settings {
        namespace,
        name,
        lease_duration: values.period(table::LEASE_DURATION)?,
        renew_deadline: values.period(table::RENEW_DEADLINE)?,
        retry_period: values.period(table::RETRY_PERIOD)?,
    };
    let (flag, expected) = if values.text(table::LEASE_KIND) != "leases" {
        (table::LEASE_KIND, "leases")
    } else if !is_subdomain(&settings.name) {
        (table::LEASE_NAME, "a lower-case DNS name")
    } else if !is_subdomain(&settings.namespace) || settings.namespace.contains('.') {
        (table::LEASE_NAMESPACE, "a lower-case DNS label")
    } else if settings.renew_deadline >= settings.lease_duration {
        (table::RENEW_DEADLINE, "less than --leader-elect-lease-duration")
    } else if settings.retry_period.mul_f64(leader::JITTER) >= settings.renew_deadline {
        (table::RETRY_PERIOD, "less than --leader-elect-renew-deadline divided by 1.2")
    } else {
        return Ok(settings);
    };
    Err(values.invalid(flag, expected))
}

/// A readable name, with a checksum to tell apart classes such as `a/b` and `a.b`. It is Adler-32 because the
/// Helm chart has to work out the same name. Replicas of different versions must agree, so it can never change.
fn class_lease_name(class: &str) -> String {
    const MODULUS: u32 = 65521;
    let (low, high) = class.bytes().fold((1, 0), |(low, high), byte| {
        let low = (low + u32::from(byte)) % MODULUS;
        (low, (high + low) % MODULUS)
    });
    let readable = class.to_ascii_lowercase().replace(['/', '.', '_'], "-");
    format!("lbsim-{readable:.48}-{}", (high << 16) | low)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Options, Error> {
        Options::parse(&line.split_whitespace().map(String::from).collect::<Vec<_>>())
    }

    fn running(line: &str) -> [bool; 3] {
        let controllers = parse(line).unwrap().controllers;
        [controllers.service, controllers.node, controllers.node_lifecycle]
    }

    fn lease_name(line: &str) -> String {
        parse(line).unwrap().leader.unwrap().name
    }

    #[test]
    fn upstreams_manifest_shares_upstreams_lease() {
        let options = parse("--allow-untagged-cloud --v=3 --concurrent-service-syncs=2").unwrap();
        assert_eq!((options.service_workers, options.resync_period.as_secs()), (2, 300));
        let lease = options.leader.unwrap();
        assert_eq!((&*lease.namespace, &*lease.name), ("kube-system", "cloud-controller-manager"));
        let timing = [lease.lease_duration, lease.renew_deadline, lease.retry_period];
        assert_eq!(timing.map(|duration| duration.as_secs()), [15, 10, 2]);
    }

    #[test]
    fn controllers_are_chosen_by_name_alias_or_star() {
        assert_eq!(running(""), [true, true, true]);
        assert_eq!(running("--controllers=*,-cloud-node-lifecycle,-route"), [true, true, false]);
        assert_eq!(running("--controllers=cloud-node-controller"), [false, true, false]);
        assert_eq!(running("--controllers=-service-lb-controller --controllers=*"), [false, true, true]);
    }

    #[test]
    fn a_class_leaves_nodes_and_upstreams_lease_alone_unless_told() {
        assert_eq!(running("--load-balancer-class=a"), [true, false, false]);
        assert_eq!(running("--load-balancer-class=a --controllers=*"), [true, true, true]);
        assert_eq!(lease_name("--load-balancer-class=example.com/Lb_1"), "lbsim-example-com-lb-1-881984967");
        assert_eq!(lease_name("--load-balancer-class=a --leader-elect-resource-name=mine"), "mine");
        assert_ne!(lease_name("--load-balancer-class=a/b"), lease_name("--load-balancer-class=a.b"));
    }

    #[test]
    fn a_dry_run_takes_no_lease() {
        assert_eq!(parse("--dry-run --leader-elect").unwrap().leader, None);
        assert_eq!(parse("--leader-elect=false").unwrap().leader, None);
    }

    #[test]
    fn a_bad_value_names_its_flag() {
        for arg in [
            "--concurrent-service-syncs=0",
            "--resync-period=0",
            "--node-monitor-period=5",
            "--controllers=*,nodes",
            "--load-balancer-class=a/b/c",
            "--leader-elect-resource-lock=endpoints",
            "--leader-elect-resource-name=../x",
            "--leader-elect-resource-namespace=",
            "--leader-elect-renew-deadline=15s",
            "--leader-elect-retry-period=9s",
        ] {
            let error = parse(arg).unwrap_err();
            assert!(
                matches!(error, Error::Invalid { name, .. } if arg[2..].starts_with(name)),
                "{arg}: {error}"
            );
        }
    }
}
