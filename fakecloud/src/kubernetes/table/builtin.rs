//! The columns of the built-in kinds.

use jiff::Timestamp;
use serde_json::Value;

use super::{Column, age, column, joined, or_none, pairs, wide, workloads};
use crate::kubernetes::json::Json;
use crate::kubernetes::kinds::Class;

/// How many addresses or ports a cell lists.
const LISTED_MAX: usize = 3;

pub fn columns(class: Class, object: &Value, now: Timestamp) -> Vec<Column<'static>> {
    let count = |field: &str| object[field].entries().count();
    let (name, created) = (column("Name", object.name()), &object["metadata"]["creationTimestamp"]);
    let mut columns = match class {
        Class::Event => return event(object, now),
        Class::Definition => return vec![name, column("Created At", created.text())],
        Class::Service => service(object),
        Class::Node => node(object),
        Class::Endpoints => vec![column("Endpoints", endpoints(object))],
        Class::EndpointSlice => slice(object),
        Class::Namespace => vec![column("Status", object["status"]["phase"].text())],
        Class::ConfigMap => vec![column("Data", count("data") + count("binaryData"))],
        Class::Secret => vec![column("Type", object["type"].text()), column("Data", count("data"))],
        Class::ServiceAccount => vec![column("Secrets", object["secrets"].items().len())],
        Class::Lease => vec![column("Holder", object["spec"]["holderIdentity"].text())],
        Class::Pod => workloads::pod(object),
        Class::Deployment => workloads::deployment(object),
        Class::DaemonSet => workloads::daemon_set(object),
        Class::Replicated => workloads::replicated(object),
        Class::Opaque | Class::Custom => Vec::new(),
    };
    columns.insert(0, name);
    let place = match class {
        Class::Node => 3,
        _ => columns.partition_point(|column| !column.is_wide),
    };
    columns.insert(place, column("Age", age::since(created, now)));
    columns
}

fn service(service: &Value) -> Vec<Column<'static>> {
    let spec = &service["spec"];
    let given = spec["externalIPs"].items().iter().map(Json::text);
    let external = match spec["type"].text() {
        "LoadBalancer" => {
            let ingress = service["status"]["loadBalancer"]["ingress"].items().iter();
            let mut published: Vec<_> =
                ingress.filter_map(|entry| entry["ip"].as_str().or(entry["hostname"].as_str())).collect();
            published.sort_unstable();
            published.dedup();
            joined(published.into_iter().chain(given), "<pending>")
        }
        "ExternalName" => spec["externalName"].text().into(),
        _ => joined(given, "<none>"),
    };
    let ports = spec["ports"].items().iter().map(|port| {
        let node_port = port.get("nodePort").map(|number| format!(":{number}")).unwrap_or_default();
        format!("{}{node_port}/{}", port["port"], port["protocol"].text())
    });
    vec![
        column("Type", spec["type"].text()),
        column("Cluster-IP", or_none(&spec["clusterIP"])),
        column("External-IP", external),
        column("Port(s)", joined(ports, "<none>")),
        wide("Selector", pairs(&spec["selector"])),
    ]
}

fn node(node: &Value) -> Vec<Column<'static>> {
    let of_type = |list: &str, wanted: &str| {
        node["status"][list].items().iter().find(|item| item["type"] == wanted).unwrap_or(&Value::Null)
    };
    let readiness = match of_type("conditions", "Ready")["status"].as_str() {
        Some("True") => "Ready",
        Some(_) => "NotReady",
        None => "Unknown",
    };
    let cordon = (node["spec"]["unschedulable"] == true).then_some("SchedulingDisabled");
    let labels = node["metadata"]["labels"].entries();
    let roles = labels.filter_map(|(key, _)| key.strip_prefix("node-role.kubernetes.io/"));
    let info = &node["status"]["nodeInfo"];
    let known = |field: &str| joined([info[field].text()], "<unknown>");
    vec![
        column("Status", joined([readiness].into_iter().chain(cordon), "")),
        column("Roles", joined(roles, "<none>")),
        column("Version", info["kubeletVersion"].text()),
        wide("Internal-IP", or_none(&of_type("addresses", "InternalIP")["address"])),
        wide("External-IP", or_none(&of_type("addresses", "ExternalIP")["address"])),
        wide("OS-Image", known("osImage")),
        wide("Kernel-Version", known("kernelVersion")),
        wide("Container-Runtime", known("containerRuntimeVersion")),
    ]
}

fn event(event: &Value, now: Timestamp) -> Vec<Column<'static>> {
    let first_set = |values: &[&Value]| values.iter().find(|value| !value.is_null()).map(|&it| it.clone());
    let first = first_set(&[&event["firstTimestamp"], &event["eventTime"]]).unwrap_or_default();
    let last = first_set(&[&event["series"]["lastObservedTime"], &event["lastTimestamp"], &first]);
    let count = first_set(&[&event["series"]["count"], &event["count"]]);
    let about = &event["involvedObject"];
    let source = [("component", "reportingComponent"), ("host", "reportingInstance")]
        .map(|(old, new)| event["source"][old].as_str().unwrap_or(event[new].text()));
    vec![
        column("Last Seen", age::since(&last.unwrap_or_default(), now)),
        column("Type", event["type"].text()),
        column("Reason", event["reason"].text()),
        column("Object", format!("{}/{}", about["kind"].text().to_lowercase(), about["name"].text())),
        wide("Subobject", about["fieldPath"].text()),
        wide("Source", source.join(", ").trim_end_matches(", ")),
        column("Message", event["message"].text().trim()),
        wide("First Seen", age::since(&first, now)),
        wide("Count", count.unwrap_or(1.into())),
        wide("Name", event.name()),
    ]
}

fn endpoints(endpoints: &Value) -> String {
    let mut sockets = Vec::new();
    for subset in endpoints["subsets"].items() {
        let hosts = || subset["addresses"].items().iter().map(|address| address["ip"].text());
        if subset["ports"].is_null() {
            sockets.extend(hosts().map(String::from));
        }
        for port in subset["ports"].items().iter().map(|port| &port["port"]) {
            sockets.extend(hosts().map(|host| match host.contains(':') {
                true => format!("[{host}]:{port}"),
                false => format!("{host}:{port}"),
            }));
        }
    }
    first_few(&sockets, "<none>")
}

fn slice(slice: &Value) -> Vec<Column<'static>> {
    let ports = slice["ports"].items().iter().filter_map(|port| port.get("port")).map(Value::to_string);
    let addresses = slice["endpoints"].items().iter().flat_map(|endpoint| endpoint["addresses"].items());
    let addresses: Vec<_> = addresses.map(|address| address.text().to_owned()).collect();
    vec![
        column("AddressType", slice["addressType"].text()),
        column("Ports", first_few(&ports.collect::<Vec<_>>(), "<unset>")),
        column("Endpoints", first_few(&addresses, "<unset>")),
    ]
}

fn first_few(items: &[String], fallback: &str) -> String {
    let shown = joined(items.iter().take(LISTED_MAX), fallback);
    match items.len().saturating_sub(LISTED_MAX) {
        0 => shown,
        more => format!("{shown} + {more} more..."),
    }
}
