use super::*;
use crate::providers::paperlb::allocator::PortAllocator;
use crate::providers::paperlb::backend::Backend;
use crate::providers::paperlb::fixtures::{HOST, URL, config, merged, node, owned, places, service};
use crate::providers::paperlb::range::Unusable;
use crate::service::SOURCE_RANGES;
use crate::service::endpoints::Readiness::{Draining, Ready};

const LEAD: &str = "lead web to 198.51.100.1:30080";
const CREATE: &str = "create web for 80/TCP at 192.0.2.10:9000 of http://a.invalid/";
const UPDATE: &str = "update web for 80/TCP at 192.0.2.10:9000 of http://a.invalid/";

/// Each value is a patch for its fixture.
struct Case {
    service: Value,
    config: Option<Value>,
    nodes: Vec<(u8, Value)>,
    pods: Option<Result<PodNodes, String>>,
    objects: Vec<(&'static str, Value)>,
    is_accepted: bool,
    is_overdue: bool,
    failed: &'static [&'static str],
}

fn fresh() -> Case {
    let (service, config, nodes) = (json!({}), Some(json!({})), vec![(1, json!({}))]);
    Case {
        service,
        config,
        nodes,
        pods: None,
        objects: Vec::new(),
        is_accepted: true,
        is_overdue: false,
        failed: &[],
    }
}

fn status(host: &str, ports: &[u16]) -> Value {
    let ports: Vec<_> = ports.iter().map(|port| json!({"port": port, "protocol": "TCP"})).collect();
    json!({"status": {"loadBalancer": {"ingress": [{"ip": host, "ports": ports}]}}})
}

fn served(edit: Value) -> Case {
    Case { service: merged(status(HOST, &[9000]), &edit), objects: vec![("web", json!({}))], ..fresh() }
}

fn ports(numbers: impl IntoIterator<Item = u16>) -> Value {
    let port = |port| json!({"port": port, "protocol": "TCP", "nodePort": 30000 + port});
    json!({"spec": {"ports": Value::from_iter(numbers.into_iter().map(port))}})
}

impl Case {
    /// The actions, and then the Warnings' reasons.
    fn lines(self) -> Vec<String> {
        let service = service(self.service);
        let all: Vec<_> =
            self.objects.into_iter().map(|(name, patch)| Arc::new(owned(name, patch))).collect();
        let (mut ports, mut accepted) = (PortAllocator::default(), BTreeMap::new());
        ports.set(Source::Status(service.metadata.uid.clone()), Claim::of_status(&service));
        for object in &all {
            ports.set(Source::Object(object.metadata.uid.clone()), Claim::of_object(object, false));
            let backend = Backend::of(&object.spec, false).ok().filter(|_| self.is_accepted);
            accepted.extend(backend.map(|backend| (object.metadata.uid.clone(), Arc::new(backend))));
        }
        let own = all.iter().filter(|object| object.owner().is_some()).cloned();
        let (terminating, objects) = own.partition(|object| object.metadata.is_deleting());
        let config = self.config.map(|patch| Arc::new(config(patch)));
        let nodes: Vec<_> = self.nodes.into_iter().map(|(n, patch)| Candidate::of(&node(n, patch))).collect();
        let observed = Observed {
            shows_configured_host: config.as_ref().is_some_and(|own| service.shows_host(&own.spec.host)),
            range: config.map(|config| Range::of(config).unwrap()).ok_or(Unusable::NoDefault),
            nodes: &nodes,
            pods: self.pods.as_ref(),
            objects,
            terminating,
            named: &|name| all.iter().find(|object| &*object.metadata.name == name).cloned(),
            ports: &ports,
            accepted: &accepted,
            is_overdue: self.is_overdue,
        };
        let plan = decide(&service, &observed, &self.failed.iter().map(|text| text.to_string()).collect());
        let reasons = plan.warnings.iter().map(|warning| warning.reason().to_owned());
        plan.actions.iter().map(Action::to_string).chain(reasons).collect()
    }
}

#[track_caller]
fn check<const N: usize>(cases: [(&str, Case, &[&str]); N]) {
    for (name, case, expected) in cases {
        assert_eq!(case.lines(), expected, "{name}");
    }
}

#[test]
fn a_port_gets_an_object_and_is_published_once_accepted() {
    let unpublished = || Case { service: json!({}), ..served(json!({})) };
    let strangers = |name| vec![(name, json!({"metadata": {"ownerReferences": []}}))];
    let going = || vec![("web", json!({"metadata": {"deletionTimestamp": "2020-01-01T00:00:00Z"}}))];
    const SECOND: &str = "create web.2 for 443/TCP at 192.0.2.10:9001 of http://a.invalid/";
    check([
        ("new", fresh(), &[CREATE]),
        ("not accepted", Case { is_accepted: false, ..unpublished() }, &[LEAD]),
        ("accepted", unpublished(), &[LEAD, "publish 192.0.2.10:9000"]),
        ("settled", served(json!({})), &[LEAD]),
        ("a second port", Case { service: ports([80, 443]), ..unpublished() }, &[LEAD, SECOND]),
        (
            "whose object is refused",
            Case { service: ports([80, 443]), failed: &[SECOND], ..unpublished() },
            &[LEAD, "publish 192.0.2.10:9000"],
        ),
        ("a predecessor is going", Case { objects: going(), ..fresh() }, &[]),
        ("and does not", Case { objects: going(), is_overdue: true, ..fresh() }, &["NameTaken"]),
        ("name taken", Case { objects: strangers("web"), ..fresh() }, &["NameTaken"]),
        (
            "range full",
            Case { objects: strangers("x"), config: Some(json!({"portRange": {"high": 9000}})), ..fresh() },
            &["NoFreePort"],
        ),
        (
            "the port that it shows",
            Case { service: status(HOST, &[9002]), ..fresh() },
            &["create web for 80/TCP at 192.0.2.10:9002 of http://a.invalid/"],
        ),
        (
            "the range has moved",
            Case { config: Some(json!({"portRange": {"low": 9001}})), ..served(json!({})) },
            &[LEAD, "PortOutOfRange"],
        ),
        (
            "before it was published",
            Case { config: Some(json!({"portRange": {"low": 9001}})), ..unpublished() },
            &["update web for 80/TCP at 192.0.2.10:9001 of http://a.invalid/", LEAD],
        ),
        ("retyped", served(json!({"spec": {"type": "NodePort"}})), &["close web", "delete web"]),
    ]);
}

#[test]
fn a_restriction_closes_the_port_and_keeps_its_address() {
    let ranges = || json!({"spec": {"loadBalancerSourceRanges": ["198.51.100.0/24"]}});
    let annotated = |key: &str, value| served(json!({"metadata": {"annotations": {key: value}}}));
    let closed = &["close web", "SourceRangesUnsupported"][..];
    check([
        ("new", Case { service: ranges(), ..fresh() }, &["SourceRangesUnsupported"]),
        ("field", served(ranges()), closed),
        ("annotation", annotated(SOURCE_RANGES, "10.0.0.0/8"), closed),
        ("unreadable", annotated(SOURCE_RANGES, "office"), closed),
        ("misspelt", annotated(SOURCE_RANGES.trim_end_matches('s'), "10.0.0.0/8"), closed),
        ("everyone", annotated(SOURCE_RANGES, "0.0.0.0/0"), &[LEAD]),
        ("no config", Case { config: None, ..served(ranges()) }, &["close web", "NoUsableConfig", closed[1]]),
    ]);
}

#[test]
fn targets_follow_nodes_and_pods() {
    let unready = || json!({"status": {"conditions": []}});
    let at = |kind, address| json!({"status": {"addresses": [{"type": kind, "address": address}]}});
    let with = |nodes| Case { nodes, ..served(json!({})) };
    let local = |pods: Result<&[(&str, _)], &str>| {
        let pods = pods.map(|pods| pods.iter().map(|(node, state)| (Arc::from(*node), *state)).collect());
        Case { pods: Some(pods.map_err(String::from)), ..with(vec![(1, json!({})), (2, json!({}))]) }
    };
    let (second, both) =
        ("lead web to 198.51.100.2:30080", "lead web to 198.51.100.1:30080 198.51.100.2:30080");
    check([
        ("replaced", with(vec![(1, unready()), (2, json!({}))]), &[UPDATE, second]),
        ("patch denied", Case { failed: &[UPDATE], ..with(vec![(2, json!({}))]) }, &[second]),
        ("none ready", with(vec![(1, unready())]), &[LEAD, "NoTargets"]),
        ("the last is deleted", with(vec![(2, unready())]), &["close web", UPDATE, "NoTargets"]),
        ("internal beside external", with(vec![(1, json!({})), (2, at("InternalIP", "10.0.0.2"))]), &[LEAD]),
        ("only internal", with(vec![(1, at("InternalIP", "198.51.100.1"))]), &[LEAD]),
        (
            "another family",
            Case {
                nodes: vec![(1, json!({})), (2, at("ExternalIP", "2001:db8::2"))],
                ..served(json!({"spec": {"ipFamilies": ["IPv4"]}}))
            },
            &[LEAD],
        ),
        ("one pod", local(Ok(&[("node-2", Ready)])), &[UPDATE, second]),
        ("rolling", local(Ok(&[("node-1", Ready), ("node-2", Draining)])), &[LEAD]),
        ("only draining", local(Ok(&[("node-1", Draining)])), &[LEAD]),
        ("no pod", local(Ok(&[])), &[UPDATE, both, "NoLocalEndpoints"]),
        ("pods unknown", local(Err("403")), &[UPDATE, both, "LocalPolicyIgnored"]),
    ]);
}

#[test]
fn only_a_status_of_our_own_is_withdrawn() {
    let deleted = vec![("web", json!({"metadata": {"deletionTimestamp": "2020-01-01T00:00:00Z"}}))];
    let showing = |host| Case { service: status(host, &[9000]), nodes: Vec::new(), ..fresh() };
    let unconfigured = || Case { service: status(HOST, &[9000]), config: None, ..fresh() };
    check([
        ("no config", unconfigured(), &["NoUsableConfig"]),
        (
            "its object says so",
            Case { objects: deleted, ..unconfigured() },
            &["empty the status", "NoUsableConfig"],
        ),
        ("another host", showing("203.0.113.7"), &["NoTargets"]),
        ("a config's host", showing(HOST), &["empty the status", "NoTargets"]),
    ]);
}

#[test]
fn no_object_is_given_or_keeps_a_secret() {
    let url = "http://me:secret@a.invalid/?token=secret";
    let config = || Some(json!({"httpUpdaterURL": url}));
    let record = places(&[(url, HOST, 9000)]);
    let old = json!({"metadata": {"annotations": {PLACES: record}}, "spec": {"httpUpdater": {"url": url}}});
    let upgraded = |config| Case { config, objects: vec![("web", old.clone())], ..served(json!({})) };
    check([
        ("new", Case { config: config(), ..fresh() }, &[CREATE]),
        ("upgraded", upgraded(config()), &[UPDATE, LEAD]),
        ("with no config", upgraded(None), &[UPDATE, LEAD, "NoUsableConfig"]),
    ]);
    assert_eq!(Place::record(&Place::recorded(&owned("web", old))), places(&[(URL, HOST, 9000)]));
}

#[test]
fn each_of_thousands_of_ports_gets_a_name_and_a_port_of_its_own() {
    let config = Some(json!({"portRange": {"high": 20000}}));
    let lines = Case { service: ports(1..=5000), config, ..fresh() }.lines();
    assert_eq!(lines[4999..], ["create web.5000 for 5000/TCP at 192.0.2.10:13999 of http://a.invalid/"]);
}
