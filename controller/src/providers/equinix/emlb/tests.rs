use std::sync::Arc;

use serde_json::{Value, json};

use super::inventory::{self, Holdings};
use super::{BALANCER_ID, BALANCER_METRO, Observed};
use crate::node::Node;
use crate::providers::equinix::api::lbaas::{Balancer, Pool};
use crate::providers::equinix::config::{Location, METAL};
use crate::providers::equinix::control_plane::mirror;
use crate::providers::equinix::fixtures::{annotated, assert_decides, identity, owner, service, showing};
use crate::providers::equinix::provider;
use crate::providers::equinix::tags::Owner;
use crate::service::endpoints::Readiness::{self, Draining, Ready};
use crate::service::{Desired, Goal, OrphanMark, SOURCE_RANGES};

const ADDRESS: &str = "203.0.113.1";
const CREATE: &str = "create a load balancer in da";

fn balancer(id: &str, name: &str, ports: Value) -> Balancer {
    serde_json::from_value(json!({"id": id, "name": name, "ips": [ADDRESS], "ports": ports})).unwrap()
}

/// Each origin's ID is its name, and its target ends in the given byte.
fn pool(id: &str, name: &str, origins: &[(&str, u8)]) -> Pool {
    let origin = |(name, byte): &(&str, u8)| json!({"id": name, "name": name, "target": format!("192.0.2.{byte}"), "port_number": 30080, "active": true});
    let origins: Vec<_> = origins.iter().map(origin).collect();
    serde_json::from_value(json!({"id": id, "name": name, "protocol": "tcp", "origins": origins})).unwrap()
}

/// `state` is `ready`, `down` or `excluded`.
fn node(&(byte, state): &(u8, &str)) -> Arc<Node> {
    let excluded = (state == "excluded").to_string();
    let labels = json!({"node.kubernetes.io/exclude-from-external-load-balancers": excluded});
    let node = json!({
        "metadata": {"name": byte.to_string(), "uid": "u", "resourceVersion": "1", "labels": labels},
        "spec": {"providerID": "p"},
        "status": {
            "addresses": [{"type": "ExternalIP", "address": format!("192.0.2.{byte}")}],
            "conditions": [{"type": "Ready", "status": if state == "down" { "False" } else { "True" }}],
        },
    });
    Arc::new(serde_json::from_value(node).unwrap())
}

fn ports(ports: &[(u16, &str, u16)]) -> Value {
    let port = |(port, protocol, node_port): &(_, _, _)| json!({"port": port, "protocol": protocol, "nodePort": node_port});
    json!({"spec": {"ports": ports.iter().map(port).collect::<Value>()}})
}

struct Case {
    desired: Desired,
    observed: Observed,
}

impl Case {
    /// The load balancer `b` leads port 80 to the Nodes 1 and 2.
    fn new(goal: Goal) -> Self {
        let own = Holdings {
            balancers: vec![balancer("b", "lb", json!([{"id": "port", "number": 80, "pool_ids": ["p"]}]))],
            pools: vec![pool("p", "lb-pool-80", &[("first", 1), ("second", 2)])],
        };
        let location = Some(Location { metro: "da", id: "" });
        let observed = Observed { name: "lb".into(), location, own, ..Observed::default() };
        Self { desired: Desired::for_test("web", goal, Vec::new()), observed }
            .on(&[(1, "ready"), (2, "ready")])
    }

    fn served(more: &[Value]) -> Self {
        let fields = [annotated(BALANCER_ID, "b"), annotated(BALANCER_METRO, "da"), showing(ADDRESS)];
        Self::new(Goal::Serve(service("web", &[&fields, more].concat())))
    }

    fn fresh() -> Self {
        Self::new(Goal::Serve(service("web", &[])))
    }

    fn on(self, nodes: &[(u8, &str)]) -> Self {
        Self {
            desired: Desired::for_test("web", self.desired.goal, nodes.iter().map(node).collect()),
            ..self
        }
    }

    fn with(mut self, change: impl FnOnce(&mut Observed)) -> Self {
        change(&mut self.observed);
        self
    }

    fn empty(self) -> Self {
        self.with(|observed| observed.own = Holdings::default())
    }

    fn refused(mut self, action: &str) -> Self {
        self.desired.refused.insert(action.into(), "quota".into());
        self
    }
}

fn check<const N: usize>(table: [(&str, Case, &[&str]); N]) {
    for (name, Case { desired, observed }, expected) in table {
        assert_decides(
            name,
            &desired,
            &provider::Observed { balancers: Some(observed), ..Default::default() },
            expected,
        );
    }
}

#[test]
fn a_service_gets_one_load_balancer() {
    let stranger =
        |observed: &mut Observed| observed.others.balancers.push(balancer("x", "theirs", json!([])));
    let unbuilt = |observed: &mut Observed| {
        observed.own.balancers = vec![Balancer::default()];
        observed.own.pools = vec![pool("p", "lb-pool-80", &[("first", 1)]), pool("twin", "lb-pool-80", &[])];
    };
    check([
        ("new", Case::fresh().empty(), &[CREATE, "then plan the rest"]),
        ("over the quota", Case::fresh().empty().refused(CREATE), &["refuse: quota"]),
        ("after a lost reply", Case::fresh(), &["loadbalancerID to b", "status to"]),
        (
            "half built",
            Case::fresh().with(unbuilt),
            &[
                BALANCER_ID,
                "create port 80/tcp, adding origins [192.0.2.2:30080]",
                "delete pool twin",
                "then wait",
            ],
        ),
        ("served", Case::served(&[]), &[]),
        (
            "with a twin",
            Case::served(&[]).with(|it| it.own.balancers.insert(0, balancer("twin", "lb", json!([])))),
            &["delete load balancer twin"],
        ),
        (
            "gone",
            Case::served(&[]).empty().with(|it| it.missing.push("b".into())),
            &["needs a 404 for the load balancer b", "empty the status", CREATE, "then plan the rest"],
        ),
        (
            "naming a stranger's, while a Node goes",
            Case::served(&[annotated(BALANCER_ID, "x")]).with(stranger).on(&[(1, "ready")]),
            &["delete origin second", "remove the annotation"],
        ),
    ]);
}

#[test]
fn ports_lead_to_the_nodes_that_can_serve() {
    let (replaced, add) =
        ([(1, "ready"), (3, "ready")], "update port 80/tcp, adding origins [192.0.2.3:30080]");
    let local = || Case::served(&[json!({"spec": {"externalTrafficPolicy": "Local"}})]);
    let pods = |pods: &[(&str, Readiness)]| {
        let pods = pods.iter().map(|(node, readiness)| ((*node).into(), *readiness)).collect();
        |observed: &mut Observed| observed.pods = Some(pods)
    };
    let lent = |observed: &mut Observed| {
        let ports = json!([{"id": "port", "number": 80, "pool_ids": ["p"]}, {"id": "ssh", "number": 22}]);
        let pools = vec![pool("p", "api", &[("users", 9), ("mine", 1), ("api-pool-80-origin-0", 8)])];
        observed.others = Holdings { balancers: vec![balancer("b", "front", ports)], pools };
        observed.lent = Some("b".into());
    };
    check([
        ("a Node replaced", Case::served(&[]).on(&replaced), &[add, "delete origin second"]),
        ("its successor refused", Case::served(&[]).on(&replaced).refused(add), &["delete origin second"]),
        ("the only successor refused", Case::served(&[]).on(&replaced[1..]).refused(add), &[]),
        ("one down", Case::served(&[]).on(&[(1, "ready"), (2, "down")]), &["delete origin second"]),
        ("local", local().with(pods(&[("1", Ready), ("2", Draining)])), &["delete origin second"]),
        ("local, with no pod", local().with(pods(&[])), &["no eligible Node has a pod"]),
        ("local, under upstream's role", local(), &["may not list EndpointSlices"]),
        ("all down", Case::served(&[]).on(&[(1, "down"), (2, "down")]), &[]),
        (
            "one excluded, one deleted",
            Case::served(&[]).on(&[(1, "excluded")]),
            &["origin second", "no eligible"],
        ),
        (
            "another node port",
            Case::served(&[ports(&[(80, "TCP", 30081)])]),
            &["[192.0.2.1:30081, 192.0.2.2:30081]", "delete origin first, second"],
        ),
        (
            "another protocol",
            Case::served(&[ports(&[(80, "UDP", 30080)])]),
            &["update port 80/udp", "delete pool p"],
        ),
        (
            "beside ports that cannot be",
            Case::served(&[ports(&[(80, "UDP", 1), (80, "TCP", 30080), (81, "SCTP", 2), (82, "TCP", 3)])]),
            &["create port 82/tcp", "80/UDP", "81/SCTP"],
        ),
        (
            "restricted",
            Case::served(&[annotated(SOURCE_RANGES, "10.0.0.0/8")]),
            &["delete port 80", "delete pool p", "the ports are closed"],
        ),
        (
            "lent",
            Case::served(&[]).empty().with(lent).on(&[(1, "ready")]),
            &["delete origin api-pool-80-origin-0"],
        ),
    ]);
}

#[test]
fn it_goes_with_its_service_or_after_its_grace() {
    let mark = OrphanMark::Since(jiff::Timestamp::UNIX_EPOCH);
    let marked =
        |it: &mut Observed| it.own.balancers[0].name = format!("usage:service:cluster:lbsim-orphaned={mark}");
    let gone = ["empty the status", "delete load balancer b", "delete pool p"];
    check([
        ("deleted", Case::new(Goal::Release(service("web", &[showing(ADDRESS)]))), &gone),
        (
            "an orphan",
            Case::new(Goal::Keep(Some(mark))),
            &["rename load balancer b to lb:lbsim-orphaned=1970"],
        ),
        ("a marked orphan", Case::new(Goal::Keep(Some(mark))).with(marked), &[]),
        ("adopted", Case::served(&[]).with(marked), &["rename load balancer b to lb"]),
        ("past its grace", Case::new(Goal::Collect), &gone[1..]),
    ]);
}

#[test]
fn its_ports_show_whose_a_renamed_load_balancer_is() {
    let (identity, web) = (identity(), owner("web"));
    let (name, mirrors) = (identity.balancer_name(&web), identity.balancer_name(&Owner::of(&mirror(&METAL))));
    let elsewhere = name.replace("=here", "=elsewhere");
    for (own_name, ports_name, lent, is_ours) in [
        (&*name, "ssh", None, true),
        ("shop", &*name, None, true),
        ("shop", "shop", None, false),
        (&*elsewhere, &*name, None, false),
        ("front", &*mirrors, None, false),
        (&*name, &*name, Some("b"), false),
    ] {
        let found = balancer("b", own_name, json!([{"id": "port", "name": format!("{ports_name}-port-80")}]));
        assert_eq!(
            inventory::owner(&found, &identity, lent),
            is_ours.then(|| web.clone()),
            "{own_name} {ports_name}"
        );
    }
}
