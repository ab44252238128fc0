//! The columns of Pods, and of what makes them.

use serde_json::Value;

use super::{Column, column, joined, or_none, pairs, wide};
use crate::kubernetes::json::Json;

pub fn pod(pod: &Value) -> Vec<Column<'static>> {
    let (spec, status) = (&pod["spec"], &pod["status"]);
    let containers = || status["containerStatuses"].items().iter();
    let ready = containers().filter(|container| container["ready"] == true).count();
    let restarts = containers().map(|container| container["restartCount"].int()).fold(0, i64::saturating_add);
    vec![
        column("Ready", format!("{ready}/{}", spec["containers"].items().len())),
        column("Status", if pod.is_terminating() { "Terminating" } else { status["phase"].text() }),
        column("Restarts", restarts.to_string()),
        wide("IP", or_none(&status["podIP"])),
        wide("Node", or_none(&spec["nodeName"])),
        wide("Nominated Node", or_none(&status["nominatedNodeName"])),
        wide("Readiness Gates", "<none>"),
    ]
}

pub fn deployment(deployment: &Value) -> Vec<Column<'static>> {
    let count = |field: &str| deployment["status"][field].int();
    let own = [
        column("Ready", format!("{}/{}", count("readyReplicas"), deployment["spec"]["replicas"].int())),
        column("Up-to-date", count("updatedReplicas")),
        column("Available", count("availableReplicas")),
    ];
    own.into_iter().chain(template(deployment)).collect()
}

pub fn replicated(set: &Value) -> Vec<Column<'static>> {
    let ready = format!("{}/{}", set["status"]["readyReplicas"].int(), set["spec"]["replicas"].int());
    [column("Ready", ready)].into_iter().chain(template(set)).collect()
}

pub fn daemon_set(set: &Value) -> Vec<Column<'static>> {
    let count = |field: &str| set["status"][field].int();
    let own = [
        column("Desired", count("desiredNumberScheduled")),
        column("Current", count("currentNumberScheduled")),
        column("Ready", count("numberReady")),
        column("Up-to-date", count("updatedNumberScheduled")),
        column("Available", count("numberAvailable")),
        column("Node Selector", pairs(&set["spec"]["template"]["spec"]["nodeSelector"])),
    ];
    own.into_iter().chain(template(set)).collect()
}

fn template(workload: &Value) -> [Column<'static>; 3] {
    let containers = workload["spec"]["template"]["spec"]["containers"].items();
    let each = |field: &str| joined(containers.iter().map(|container| container[field].text()), "");
    [
        wide("Containers", each("name")),
        wide("Images", each("image")),
        wide("Selector", pairs(&workload["spec"]["selector"]["matchLabels"])),
    ]
}
