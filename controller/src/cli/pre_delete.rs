//! Stops a controller while it still has its rights.
//!
//! Helm removes a release's roles together with its pods. A controller that is ended then can neither finish a
//! deletion nor release its Lease.

use std::time::Duration;

use futures::FutureExt;
use http::Method;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::time::{Instant, sleep};
use tracing::info;

use super::arguments;
use crate::runtime::ccm::table;
use crate::runtime::cluster::{self, Cluster};
use crate::runtime::flags::{self, Flag, FlagSet};
use crate::runtime::host::Host;
use crate::runtime::program::{ClusterAccess, Command, Error, Program, Settings, Unreleased};

const STOPPED: Flag = Flag::value("program", "NAME", "", "The program that the workload runs");
const WORKLOAD: Flag = Flag::value(
    "workload",
    "KIND/NAME",
    "",
    "deployments/NAME or daemonsets/NAME, in the pod's own namespace",
);
const TIMEOUT: Flag = Flag::value("timeout", "DURATION", "2m", "How long to wait for each of the two steps");
const FLAGS: FlagSet = FlagSet {
    flags: &[STOPPED, WORKLOAD, table::CLASS, TIMEOUT, table::KUBECONFIG],
    ignored_booleans: &[],
    ignored_values: &[],
};
const POLL_PERIOD: Duration = Duration::from_millis(500);

pub const PROGRAM: Program = Program {
    name: "pre-delete",
    alias: None,
    about: "The chart's uninstall hook: lets deletions finish, then stops the controller's pods",
    flags: FLAGS,
    environment: "",
    parse: |args| {
        Options::parse(args)?;
        Ok(Command::Run(Settings {
            cluster: ClusterAccess::by_kubeconfig(&FLAGS.parse(args)?),
            ..Settings::default()
        }))
    },
    run: |host| run(host).boxed(),
    unreleased: None,
};

struct Options {
    unreleased: Unreleased,
    class: Option<String>,
    workload: String,
    timeout: Duration,
}

impl Options {
    fn parse(args: &[String]) -> Result<Self, flags::Error> {
        let values = FLAGS.parse(args)?;
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
        };
        let workload = values.text(WORKLOAD);
        if !matches!(workload.split_once('/'), Some(("deployments" | "daemonsets", name)) if is_name(name)) {
            return Err(values.invalid(WORKLOAD, "deployments/NAME or daemonsets/NAME"));
        }
        let unreleased = arguments::find(values.text(STOPPED)).ok().and_then(|program| program.unreleased);
        Ok(Self {
            unreleased: unreleased.ok_or_else(|| values.invalid(STOPPED, "a program that takes a Lease"))?,
            class: values.optional(table::CLASS).map(String::from),
            workload: workload.into(),
            timeout: values.period(TIMEOUT)?,
        })
    }
}

async fn run(host: Host) -> Result<(), Error> {
    let (options, cluster, namespace) =
        (&Options::parse(&host.args)?, &Cluster::new(&host), host.kube.default_namespace());
    until_none(options.timeout, || (options.unreleased)(cluster, options.class.clone())).await.map_err(|left| {
        Error::Unfinished(format!(
            "the controller has yet to clean up after {left}, and was left running; try again later, or leave that \
             undone with `helm uninstall --no-hooks`"
        ))
    })?;
    let path = &format!("/apis/apps/v1/namespaces/{namespace}/{}", options.workload);
    // In the foreground, the workload outlasts its pods.
    let delete = &json!({"apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": "Foreground"});
    let remains = || async move {
        let found = async {
            let workload: serde_json::Value = cluster.send(Method::GET, path, None).await?;
            if workload["metadata"]["deletionTimestamp"].is_null() {
                cluster.send::<IgnoredAny>(Method::DELETE, path, Some(delete)).await?;
            }
            Ok::<_, cluster::Error>(vec![options.workload.clone()])
        };
        found.await.or_else(|error| if error.is_not_found() { Ok(Vec::new()) } else { Err(error) })
    };
    let stopped = until_none(options.timeout, remains).await;
    stopped.map_err(|left| Error::Unfinished(format!("cannot stop the controller: still waiting for {left}")))
}

/// The error is what was last left, or why that could not be read.
async fn until_none<F>(timeout: Duration, left: impl Fn() -> F) -> Result<(), String>
where
    F: Future<Output = Result<Vec<String>, cluster::Error>>,
{
    let (deadline, mut logged) = (Instant::now() + timeout, String::new());
    loop {
        let awaited = match left().await {
            Ok(names) if names.is_empty() => return Ok(()),
            Ok(names) => names.join(", "),
            Err(error) => format!("what it cannot read ({error})"),
        };
        if Instant::now() >= deadline {
            return Err(awaited);
        }
        if awaited != logged {
            info!("waiting for {awaited}");
            logged = awaited;
        }
        sleep(POLL_PERIOD).await;
    }
}
