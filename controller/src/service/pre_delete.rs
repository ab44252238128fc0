//! Stops a controller while it still has its rights.
//!
//! Helm removes a release's roles together with its pods. A controller that is ended then can neither finish a
//! deletion nor release its Lease.

use std::time::Duration;

use http::Method;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::time::{Instant, sleep};
use tracing::info;

use super::Service;
use super::scope::Scope;
use crate::runtime::ccm::table;
use crate::runtime::cluster::{self, Cluster, Selection};
use crate::runtime::flags::{self, Flag, FlagSet};

const PROGRAM: Flag = Flag::value("program", "NAME", "", "The program that the workload runs");
const WORKLOAD: Flag = Flag::value(
    "workload",
    "KIND/NAME",
    "",
    "deployments/NAME or daemonsets/NAME, in the pod's own namespace",
);
const TIMEOUT: Flag = Flag::value("timeout", "DURATION", "2m", "How long to wait for each of the two steps");
pub const FLAGS: FlagSet = FlagSet {
    flags: &[PROGRAM, WORKLOAD, table::CLASS, TIMEOUT, table::KUBECONFIG],
    ignored_booleans: &[],
    ignored_values: &[],
};
const POLL_PERIOD: Duration = Duration::from_millis(500);

pub struct Options {
    pub program: String,
    pub class: Option<String>,
    workload: String,
    timeout: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the controller has yet to clean up after {0}, and was left running; try again later, or leave that \
         undone with `helm uninstall --no-hooks`"
    )]
    Busy(String),
    #[error("cannot stop the controller: still waiting for {0}")]
    Lingers(String),
}

impl Options {
    pub fn parse(args: &[String]) -> Result<Self, flags::Error> {
        let values = FLAGS.parse(args)?;
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
        };
        let workload = values.text(WORKLOAD);
        if !matches!(workload.split_once('/'), Some(("deployments" | "daemonsets", name)) if is_name(name)) {
            return Err(values.invalid(WORKLOAD, "deployments/NAME or daemonsets/NAME"));
        }
        Ok(Self {
            program: values.text(PROGRAM).into(),
            class: values.optional(table::CLASS).map(String::from),
            workload: workload.into(),
            timeout: values.period(TIMEOUT)?,
        })
    }
}

/// The Services that the shared life cycle has yet to release.
pub async fn unreleased(cluster: &Cluster, class: Option<String>) -> Result<Vec<String>, cluster::Error> {
    let (scope, services) = (Scope::new(class, ""), cluster.list::<Service>(&Selection::default()).await?);
    let leaving = services.items.iter().filter(|service| scope.is_bound(service) && !scope.wants(service));
    Ok(leaving.map(|service| format!("Service {}", service.metadata)).collect())
}

/// `unfinished` names the objects whose deletion waits for the controller.
pub async fn run<F: Future<Output = Result<Vec<String>, cluster::Error>>>(
    cluster: &Cluster,
    namespace: &str,
    options: &Options,
    unfinished: impl Fn() -> F,
) -> Result<(), Error> {
    until_none(options.timeout, unfinished).await.map_err(Error::Busy)?;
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
    until_none(options.timeout, remains).await.map_err(Error::Lingers)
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
