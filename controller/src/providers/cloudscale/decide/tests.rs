//! Each row is a Service, what the project holds, and the plan. The load balancers are 1 and 2, at 192.0.2.1 and .2.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use uuid::Uuid;

use super::*;
use crate::providers::cloudscale::desired::{Settings, keys};
use crate::providers::cloudscale::instances::Servers;
use crate::providers::cloudscale::observed::{Choice, NodeServers, Placement, Serving, Surplus};
use crate::providers::cloudscale::ownership::{CLUSTER_TAG, Holder, Installation};
use crate::providers::cloudscale::state::{Accuracy, Children, Creation, Known};
use crate::runtime::deletes::PendingDelete;
use crate::runtime::moment::Moment;
use crate::service::{OrphanMark, Service};

const UID: &str = "00000000-0000-4000-8000-00000000000a";
const NAME: &str = "k8s-service-00000000-0000-4000-8000-00000000000a";

const ONE: &str = "00000000-0000-0000-0000-000000000001";
const TWO: &str = "00000000-0000-0000-0000-000000000002";
const BUILD: &str =
    "create pool tcp; create member 10.0.0.1:30080 in tcp; create monitor tcp in tcp; create listener tcp/80";
const WAIT: &str = "then wait, and plan the rest";

fn from<T: serde::de::DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn balancer(number: u8, name: &str, tags: Value) -> Arc<Balancer> {
    Arc::new(from(json!({
        "uuid": Uuid::from_u128(number.into()), "name": name, "status": "running", "tags": tags,
        "flavor": {"slug": "lb-standard"}, "zone": {"slug": "rma1"}, "created_at": "2024-01-01T00:00:00Z",
        "vip_addresses": [{"address": format!("192.0.2.{number}")}, {"address": format!("2001:db8::{number}")}],
    })))
}

fn ours(number: u8) -> Arc<Balancer> {
    balancer(number, NAME, json!({"lbsim-service-uid": UID, "lbsim-cluster": "c"}))
}

#[derive(Default)]
struct Case {
    annotations: Vec<(&'static str, &'static str)>,
    /// The load balancer whose addresses are in the status.
    shows: Option<u8>,
    held: Vec<Arc<Balancer>>,
    taken: Option<(Arc<Balancer>, Holder)>,
    missing: Vec<Uuid>,
    floating_ip: Option<Placement>,
    creation: Creation,
    delete: Option<PendingDelete>,
    new_owner: Option<Arc<Service>>,
    waited: Duration,
}

impl Case {
    fn holding(held: &[Arc<Balancer>]) -> Self {
        Self { held: held.into(), annotations: vec![(keys::ZONE, "rma1")], ..Self::default() }
    }

    fn with(mut self, key: &'static str, value: &'static str) -> Self {
        self.annotations.push((key, value));
        self
    }

    fn showing(self, number: u8) -> Self {
        Self { shows: Some(number), ..self }
    }

    fn service(&self) -> Arc<Service> {
        let addresses =
            self.shows.iter().flat_map(|number| [format!("192.0.2.{number}"), format!("2001:db8::{number}")]);
        let annotations = BTreeMap::from_iter(self.annotations.clone());
        Arc::new(from(json!({
            "metadata": {"name": "web", "uid": UID, "resourceVersion": "1", "annotations": annotations},
            "spec": {"type": "LoadBalancer", "ports": [{"protocol": "TCP", "port": 80, "nodePort": 30080}]},
            "status": {"loadBalancer": {"ingress": addresses.map(|ip| json!({"ip": ip})).collect::<Vec<_>>()}},
        })))
    }

    fn plan(mut self, goal: fn(Arc<Service>) -> Goal) -> Plan {
        let service = self.service();
        let node = from(json!({"metadata": {"name": "n", "uid": "n", "resourceVersion": "1"}}));
        let mut desired = Desired::for_test(UID, goal(service.clone()), vec![Arc::new(node)]);
        desired.waited = self.waited;
        let (mut state, mut serving) = (State { creation: self.creation, ..State::default() }, None);
        if matches!(desired.goal, Goal::Serve(_)) {
            let settings = Settings::parse(&service);
            let Choice { primary, surplus, obstacle } =
                Choice::new(&service, &settings, self.held, self.taken, |_| false);
            let (read, accuracy, children) = (Moment::now(), Accuracy::Current, Children::default());
            state.known = primary.as_ref().map(|one| Known {
                balancer: one.uuid,
                read,
                accuracy,
                children,
                new_pool: None,
            });
            self.held = surplus;
            let server = from(json!({
                "uuid": Uuid::nil(), "name": "n", "status": "running", "zone": {"slug": "rma1"}, "flavor": {"slug": "f"},
                "interfaces": [{"type": "private", "addresses": [{"address": "10.0.0.1", "subnet": {"uuid": Uuid::nil()}}]}],
            }));
            serving = Some(Serving {
                floating_ips: settings.floating_ips.iter().copied().zip(self.floating_ip).collect(),
                servers: NodeServers { listed: Servers::new(vec![server]), ..NodeServers::default() },
                leading_since: desired.now,
                kubernetes: (1, 29),
                settings,
                primary,
                obstacle,
            });
        }
        let surplus = |balancer| Surplus {
            balancer,
            delete: self.delete,
            new_owner: self.new_owner.clone(),
            pools: vec![],
        };
        let observed = Observed {
            installation: Installation { cluster: "c".into(), class: None },
            listed: desired.now,
            missing: self.missing,
            surplus: self.held.into_iter().map(surplus).collect(),
            serving,
        };
        decide(&desired, &observed, &state)
    }
}

/// Each line of the plan must start as given, and `...` stands for any text within it.
#[track_caller]
fn assert_plans(goal: fn(Arc<Service>) -> Goal, rows: Vec<(&str, Case, String)>) {
    for (name, case, expected) in rows {
        let lines = case.plan(goal).lines();
        let expected: Vec<_> = expected.split("; ").filter(|line| !line.is_empty()).collect();
        let matches = |(line, pattern): (&String, &&str)| {
            let (start, part) = pattern.split_once("...").unwrap_or((pattern, ""));
            line.starts_with(start) && line.contains(part)
        };
        assert!(
            lines.len() == expected.len() && lines.iter().zip(&expected).all(matches),
            "{name}: {lines:#?}"
        );
    }
}

#[test]
fn creating() {
    let (none, create) = (
        || Case::holding(&[]),
        "create load balancer k8s-service-00000000-0000-4000-8000-00000000000a in rma1; then plan the rest",
    );
    let unanswered = || Case { creation: Creation::Unanswered(tokio::time::Instant::now()), ..none() };
    let theirs = Placement::On(ours(2), Holder::Elsewhere(CLUSTER_TAG));
    let long = Duration::from_secs(30);
    assert_plans(
        Goal::Serve,
        vec![
            ("new", none(), create.into()),
            ("in the nodes' zone", Case::default(), create.into()),
            (
                "not in a zone that only we chose",
                none().with(keys::ZONE, "lpg1").with(keys::DEFAULTED_ZONE, "lpg1"),
                create.into(),
            ),
            ("not twice", unanswered(), WAIT.into()),
            (
                "not while invalid",
                none().with(keys::IP_MODE, "x"),
                "warn: ...ip-mode; refuse: ...ip-mode".into(),
            ),
            ("not on one list's word", none().showing(1), WAIT.into()),
            (
                "on the word of many",
                Case { waited: long, ..none().showing(1) },
                format!("empty the status; {create}"),
            ),
            (
                "not with another cluster's floating IP",
                Case { floating_ip: Some(theirs), ..none().with(keys::FLOATING_IPS, r#"["192.0.2.9"]"#) },
                "refuse: ...another cluster".into(),
            ),
        ],
    );
}

#[test]
fn a_replacement_presumes_that_the_one_on_record_is_gone() {
    let case =
        Case { missing: vec![Uuid::from_u128(1)], ..Case::holding(&[]).with(keys::UUID, ONE).showing(1) };
    let plan = case.plan(Goal::Serve);
    assert_eq!(plan.presumed_gone, [Resource::Balancer(Uuid::from_u128(1))]);
    assert_eq!(
        plan.lines()[..2],
        ["empty the status", "create load balancer k8s-service-00000000-0000-4000-8000-00000000000a in rma1"]
    );
}

#[test]
fn adopting() {
    let naming = |one| Case::holding(&[one]).with(keys::UUID, ONE);
    let (upstreams, by_hand) = (|| balancer(1, NAME, json!({})), || balancer(1, "shop", json!({})));
    let orphan = balancer(1, "k8s-service-v", json!({"lbsim-service-uid": "v", "lbsim-cluster": "c"}));
    let remote = Some((by_hand(), Holder::Elsewhere(CLUSTER_TAG)));
    let not_lent =
        r#"set tags...{"lbsim-cluster":"c","lbsim-service-uid":"00000000-0000-4000-8000-00000000000a"}"#;
    assert_plans(
        Goal::Serve,
        vec![
            ("upstream's", naming(upstreams()).showing(1), format!("{not_lent}; {BUILD}")),
            (
                "upstream's, renamed",
                naming(by_hand()).with(keys::NAME, "shop").showing(1),
                format!("{not_lent}; {BUILD}"),
            ),
            (
                "a loan keeps its name",
                naming(by_hand()),
                format!("adopt...lbsim-lent; {BUILD}; set the status"),
            ),
            ("an orphan, once no delete can be on its way", naming(orphan), WAIT.into()),
            ("nothing while invalid", naming(by_hand()).with(keys::IP_MODE, "x"), "warn: ; refuse: ".into()),
            (
                "not another cluster's",
                Case { taken: remote, ..Case::holding(&[]).with(keys::UUID, ONE) },
                "warn: ; refuse: ...remove its tag lbsim-cluster".into(),
            ),
            (
                "the old one serves until the new can",
                Case::holding(&[ours(1), ours(2)]).with(keys::UUID, TWO).showing(1),
                format!("{BUILD}; {WAIT}"),
            ),
        ],
    );
}

#[test]
fn restrictions_that_cannot_hold_leave_no_listener_and_keep_the_address() {
    let live = |key, value| Case::holding(&[ours(1)]).with(keys::UUID, ONE).showing(1).with(key, value);
    let closed = "create pool; create member; create monitor; warn: ; warn: the ports are closed";
    let private = r#"[{"subnet": "00000000-0000-0000-0000-000000000009"}]"#;
    assert_plans(
        Goal::Serve,
        vec![
            ("unreadable", live(keys::ALLOWED_CIDRS, "10.0.0.0/8"), closed.into()),
            ("misspelt", live("k8s.cloudscale.ch/loadbalancer-listener-allowed-cidr", "x"), closed.into()),
            ("private", live(keys::VIP_ADDRESSES, private), closed.into()),
            ("no restriction", live(keys::TIMEOUT_CLIENT_DATA, "5s"), format!("{BUILD}; warn: ")),
        ],
    );
}

#[test]
fn releasing() {
    let own = || Case::holding(&[ours(1)]).with(keys::UUID, ONE);
    let lent =
        balancer(1, "shop", json!({"lbsim-service-uid": UID, "lbsim-cluster": "c", "lbsim-lent": "true"}));
    let by_hand = || Case::holding(&[balancer(1, "shop", json!({}))]).with(keys::UUID, ONE);
    let accepted = Some(PendingDelete::Accepted(tokio::time::Instant::now()));
    assert_plans(
        Goal::Release,
        vec![
            (
                "ours",
                own().showing(1),
                format!("empty the status; set annotation lbsim.dev/retired; delete load balancer; {WAIT}"),
            ),
            ("not twice", Case { delete: accepted, ..own().with(keys::RETIRED, ONE) }, WAIT.into()),
            (
                "to a new owner",
                Case { new_owner: Some(own().service()), ..own() },
                format!("hand load balancer; {WAIT}"),
            ),
            ("a loan", Case::holding(&[lent]), format!("give back; {WAIT}")),
            ("a loan that was never taken up", by_hand(), String::new()),
            (
                "upstream's, renamed",
                by_hand().with(keys::NAME, "shop").showing(1),
                format!("set tags; {WAIT}"),
            ),
            (
                "our zone",
                Case::holding(&[]).with(keys::DEFAULTED_ZONE, "rma1"),
                "remove annotation ...zone".into(),
            ),
            ("the user's zone", Case::holding(&[]), String::new()),
        ],
    );
}

#[test]
fn orphans_are_marked_once_and_deleted_when_due() {
    let marked = |mark| {
        Case::holding(&[balancer(
            1,
            "x",
            json!({"lbsim-service-uid": UID, "lbsim-cluster": "c", "lbsim-orphaned": mark}),
        )])
    };
    assert_plans(
        |_| Goal::Keep(Some(OrphanMark::Held(jiff::Timestamp::UNIX_EPOCH))),
        vec![
            ("new", Case::holding(&[ours(1)]), "set tags...held-1970".into()),
            ("joined by others", marked("1970-01-01T00:00:00Z"), "set tags...held-1970".into()),
            ("held", marked("held-1970-01-01T00:00:00Z"), String::new()),
            ("let go meanwhile", marked("release"), String::new()),
        ],
    );
    assert_plans(
        |_| Goal::Collect,
        vec![("due", marked("release"), format!("delete load balancer; {WAIT}"))],
    );
}
