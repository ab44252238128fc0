//! Plays each row of the tables in the providers' pages that say what becomes of a Service's fields and annotations.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::ServiceSpec;
use lbsim::{Scenario, Simulation};
use serde_json::{Map, Value, json};

const CLOUDSCALE: &str = include_str!("../../../docs/cloudscale.md");
const EQUINIX: &str = include_str!("../../../docs/equinix.md");
const PAPERLB: &str = include_str!("../../../docs/paperlb.md");

/// The pattern stops compiling when Kubernetes adds a field.
macro_rules! spec_fields {
    ($($field:ident)*) => {{
        let ServiceSpec { $($field: _),* } = ServiceSpec::default();
        [$(stringify!($field).replace('_', "")),*]
    }};
}

/// The cells of the table whose head starts so.
fn table<'a>(page: &'a str, head: &str) -> Vec<Vec<&'a str>> {
    let lines = page.lines().skip_while(|line| !line.starts_with(head)).skip(2);
    let cells = |line: &'a str| line.trim_matches('|').split('|').map(str::trim).collect();
    let rows = Vec::from_iter(lines.take_while(|line| line.starts_with('|')).map(cells));
    assert!(!rows.is_empty(), "no table starts with {head}");
    rows
}

/// A provider in one mode. `steps` make what the tables' placeholders stand for.
struct Setup {
    head: Value,
    steps: Value,
}

impl Setup {
    /// Returns the Service's Warnings, and the controller's other writes.
    fn play(&self, settings: &Map<String, Value>, assertion: Value) -> (Vec<String>, BTreeSet<String>) {
        let (annotations, spec): (Map<_, _>, Map<_, _>) =
            settings.clone().into_iter().partition(|(key, _)| key.contains('/'));
        let service = json!({"name": "web", "ports": [80], "annotations": annotations, "spec": spec});
        let mut scenario = self.head.clone();
        let own = [json!({"service": service}), json!("settle"), assertion];
        scenario["steps"] = self.steps.as_array().unwrap().iter().cloned().chain(own).collect();
        let placeholders =
            [("ADDRESS", "${own.address}"), ("SUBNET", "${subnet.uuid}"), ("UUID", "${lent.uuid}")];
        let text = placeholders.iter().fold(scenario.to_string(), |text, (from, to)| text.replace(from, to));
        println!("{text}");
        let outcome = Simulation::new().run(&Scenario::from_yaml(&text).unwrap(), 0);
        outcome.assert_passed();
        let (mut warnings, mut writes) = (Vec::new(), BTreeSet::new());
        for mut entry in outcome.trace().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            let (path, mut body) = (entry["path"].to_string(), entry["body"].take());
            if body["type"] == "Warning" {
                warnings.push(body["message"].to_string());
            } else if entry["type"] == "request" && !path.contains("/events") && !path.contains("/leases") {
                body.pointer_mut("/metadata/resourceVersion").map(Value::take);
                writes.extend((!body.is_null()).then(|| format!("{path} {body}")));
            }
        }
        (warnings, writes)
    }

    /// The standing checks judge whether what is honoured is honoured rightly, and whether a Warning is true.
    fn assert_outcome(&self, plain: &Map<String, Value>, example: &Map<String, Value>, outcome: &str) {
        let shows = |ingress| json!({"expect": {"object": "service/web", "matches": {"status": {"loadBalancer": {"ingress": ingress}}}}});
        let reaches = |nodes: &[&str]| json!({"connect": {"service": "web", "port": 80, "reaches": nodes}});
        let (assertion, warns) = match outcome.split([' ', ':', ',']).next().unwrap() {
            "honoured" => (shows(json!({"$not": null})), false),
            "Warning" => (reaches(&["node-1", "node-2", "node-3"]), true),
            "refused" => (reaches(&[]), true),
            "left" => (shows(Value::Null), false),
            other => panic!("{other} is no outcome"),
        };
        let (warnings, writes) =
            self.play(&plain.clone().into_iter().chain(example.clone()).collect(), assertion);
        assert_eq!(!warnings.is_empty(), warns, "{example:?} is {outcome}, with the Warnings {warnings:?}");
        if outcome.starts_with("honoured") && !outcome.starts_with("honoured by") {
            assert_ne!(writes, self.play(plain, json!("settle")).1, "{example:?} changes nothing");
        }
    }

    fn assert_table(&self, page: &str, column: usize) {
        let mut named = BTreeSet::new();
        for row in table(page, "| The Service sets |") {
            let example: Map<_, _> =
                serde_saphyr::from_str(&format!("{{{}}}", row[0].replace('`', ""))).unwrap();
            named.extend(example.keys().map(|key| key.to_lowercase()));
            let outcome = row[1..=column].iter().rfind(|cell| **cell != "the same").unwrap();
            self.assert_outcome(&Map::new(), &example, outcome);
        }
        let fields = spec_fields!(
            allocate_load_balancer_node_ports cluster_ip cluster_ips external_ips external_name external_traffic_policy
            health_check_node_port internal_traffic_policy ip_families ip_family_policy load_balancer_class
            load_balancer_ip load_balancer_source_ranges ports publish_not_ready_addresses selector session_affinity
            session_affinity_config traffic_distribution type_
        );
        fields.iter().for_each(|field| assert!(named.contains(field), "no row has {field}"));
    }
}

fn cloudscale() -> Setup {
    let nodes = json!([{"name": "node-1", "private-networks": 2}, "node-2", "node-3"]);
    let steps = json!([
        {"cloud": {"create": "floating-ips", "with": {"ip_version": 4, "region": "rma"}, "save": "own"}},
        {"expect": {"cloud": "subnets", "matches": {"cidr": "198.19.0.0/21"}, "save": "subnet"}},
    ]);
    Setup { head: json!({"provider": "cloudscale", "nodes": nodes}), steps }
}

#[test]
fn cloudscale_fields() {
    cloudscale().assert_table(CLOUDSCALE, 1);
}

#[test]
fn cloudscale_annotations() {
    let annotation = |key: &str, value: &str| {
        let key = format!("k8s.cloudscale.ch/loadbalancer-{}", key.trim_matches('`'));
        Map::from_iter([(key, value.trim_matches('`').replace("ADDRESS", "${own.network}").into())])
    };
    for row in table(CLOUDSCALE, "| Key | Default | Example |") {
        let outcome = if row[1] == row[2] { "honoured by default" } else { "honoured" };
        let mut setup = cloudscale();
        if row[0] == "`uuid`" {
            let mine = json!({"name": "mine", "zone": "rma1", "flavor": "lb-standard"});
            setup.steps = json!([{"cloud": {"create": "load-balancers", "with": mine, "owner": "web", "save": "lent"}}]);
        }
        setup.assert_outcome(
            &annotation("health-monitor-type", "http"),
            &annotation(row[0], row[2]),
            outcome,
        );
    }
}

#[test]
fn equinix_fields() {
    let steps = json!([
        {"cloud": {"create": "ips", "with": {"type": "public_ipv4", "quantity": 1, "metro": "da"}, "save": "own"}},
        {"apply": {
            "apiVersion": "metallb.io/v1beta1", "kind": "IPAddressPool",
            "metadata": {"namespace": "metallb-system", "name": "office"},
            "spec": {"addresses": ["203.0.113.252/31"], "autoAssign": false},
        }},
    ]);
    for (column, mode) in (1..).zip(["metallb:///?crdConfiguration=true", "kube-vip://", "emlb:///da"]) {
        let head = json!({"provider": "equinix", "controller": {"env": {"METAL_LOAD_BALANCER": mode}}});
        Setup { head, steps: steps.clone() }.assert_table(EQUINIX, column);
    }
}

#[test]
fn paperlb_fields() {
    let config = |name: &str, host: &str| {
        let spec = json!({
            "default": name == "edge", "host": host, "httpUpdaterURL": "${cloud.url}/api/v1/lb",
            "portRange": {"low": 9000, "high": 9010},
        });
        let metadata = json!({"name": name, "namespace": "paperlb-system"});
        json!({"apiVersion": "lb.paperlb.com/v1alpha1", "kind": "LoadBalancerConfig", "metadata": metadata, "spec": spec})
    };
    let steps = json!([{"apply": [config("edge", "192.0.2.10"), config("other", "192.0.2.11")]}]);
    Setup { head: json!({"provider": "paperlb"}), steps }.assert_table(PAPERLB, 1);
}
