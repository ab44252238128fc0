use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::decide::{Action, Decision, Desired, Observed, decide};
use super::state::State;
use super::*;
use crate::providers::paperlb::allocator::{Claim, PortAllocator, Source};
use crate::providers::paperlb::backend::Backend;
use crate::providers::paperlb::fixtures::{HOST, URL, merged, owned, places, service};
use crate::providers::paperlb::place::Place;
use crate::providers::paperlb::resources::{FINALIZER, PLACES};
use crate::providers::paperlb::updater::Updater;

const RESYNC: Duration = Duration::from_secs(300);
const OLD: (&str, &str, u16) = ("http://old.invalid/", "192.0.2.20", 9000);
const NEW: (&str, &str, u16) = (URL, HOST, 9000);

/// One object among its surroundings. Steps take effect on it, so that a whole reconcile can be followed.
struct Case {
    object: Option<Balancer>,
    intent: Option<Intent>,
    /// The host that its Service publishes.
    published: &'static str,
    rival: Option<Balancer>,
    is_configured: bool,
    state: State,
    now: Instant,
}

fn case(record: &[(&str, &str, u16)], patch: Value) -> Case {
    let object = owned("web", merged(json!({"metadata": {"annotations": {PLACES: places(record)}}}), &patch));
    let intent = Backend::of(&owned("web", json!({})).spec, false).ok().map(Arc::new).map(Intent::Open);
    let (state, now) = (State::default(), Instant::now());
    Case { object: Some(object), intent, published: HOST, rival: None, is_configured: true, state, now }
}

fn deleting(record: &[(&str, &str, u16)]) -> Case {
    case(record, json!({"metadata": {"deletionTimestamp": "2020-01-01T00:00:00Z"}}))
}

fn hand_written(record: &[(&str, &str, u16)], spec: Value) -> Case {
    Case { intent: None, ..case(record, json!({"metadata": {"ownerReferences": []}, "spec": spec})) }
}

fn describe(action: &Action) -> String {
    let short = |updater: &Updater| updater.to_string().replace("http://", "").replace(".invalid/", "");
    match action {
        Action::Record(all) => {
            format!("record {}", Vec::from_iter(all.iter().map(|at| short(&at.updater))).join("+"))
        }
        Action::Push(backend) => format!("push {}", short(&backend.place.updater)),
        Action::Delete(updater) => format!("delete {}", short(updater)),
        Action::Show(status) => format!("{:?}", status.phase),
        Action::Release => "release".into(),
    }
}

impl Case {
    /// The steps of one reconcile, of which those in `failing` fail.
    fn reconcile(&mut self, failing: &[&str]) -> String {
        let ingress = json!([{"ip": self.published, "ports": [{"port": 9000, "protocol": "TCP"}]}]);
        let service = service(json!({"status": {"loadBalancer": {"ingress": ingress}}}));
        let mut steps = Vec::new();
        self.state.failed.clear();
        loop {
            let mut ports = PortAllocator::default();
            if self.intent.is_some() {
                ports.set(Source::Status(service.metadata.uid.clone()), Claim::of_status(&service));
            }
            for object in self.object.iter().chain(&self.rival) {
                ports.set(Source::Object(object.metadata.uid.clone()), Claim::of_object(object, false));
            }
            let observed = Observed {
                service: Some(&service),
                ports: &ports,
                is_updater_configured: self.is_configured,
                shows_configured_host: self.is_configured,
                allows_names: false,
                now: self.now,
            };
            let desired = self.object.as_ref().map(|object| Desired { object, intent: self.intent.as_ref() });
            let action = match decide(desired, &observed, &self.state) {
                Decision::Act(action) => action,
                Decision::Rest(refusal) => {
                    steps.extend(
                        refusal.map(|refusal| refusal.to_string().replace("the spec is not pushed: ", "")),
                    );
                    return steps.join(", ");
                }
            };
            steps.push(describe(&action));
            assert!(steps.len() < 20, "{steps:?}");
            self.state.begin(&action, self.now);
            if failing.contains(&&*describe(&action)) {
                self.state.failed.push(action);
            } else {
                self.apply(action);
            }
        }
    }

    fn apply(&mut self, action: Action) {
        match (&action, &mut self.object) {
            (Action::Record(places), Some(object)) => {
                object.metadata.annotations.insert(PLACES.into(), Place::record(places));
                object.metadata.finalizers = vec![FINALIZER.into()];
            }
            (Action::Show(status), Some(object)) => object.status = Some(*status),
            (Action::Release, _) => self.object = None,
            _ => {}
        }
        self.state.succeed(action, self.now, RESYNC);
    }
}

#[test]
fn one_reconcile() {
    let plain = |record| case(record, json!({}));
    let moving = || Case { published: OLD.1, ..plain(&[OLD]) };
    let closed = |record| Case { intent: Some(Intent::Closed), ..plain(record) };
    let rival = || Some(owned("other", json!({"metadata": {"ownerReferences": []}})));
    let cases: [(&str, Case, &[&str], &str); 18] = [
        ("new", case(&[], json!({"status": {"phase": "PENDING"}})), &[], "record a, push a, Ready"),
        ("nothing is pushed unrecorded", plain(&[]), &["record a"], "record a, Pending"),
        ("restart", plain(&[NEW]), &[], "push a"),
        ("refused", plain(&[NEW]), &["push a"], "push a, Pending"),
        ("not planned yet", Case { intent: None, ..plain(&[NEW]) }, &[], ""),
        ("the spec is not the plan's", case(&[NEW], json!({"spec": {"port": 22}})), &[], "push a"),
        ("the old follows while it is published", moving(), &[], "record old+a, push a, push old"),
        ("or the new fails", moving(), &["push a"], "record old+a, push a, push old, Pending"),
        ("or cannot be recorded", moving(), &["record old+a"], "record old+a, push old, Pending"),
        ("then it goes", plain(&[OLD, NEW]), &[], "push a, delete old, push a, record a"),
        ("closed", closed(&[OLD, NEW]), &[], "delete a, delete old, record a, Pending"),
        ("closed in part", closed(&[OLD, NEW]), &["delete old"], "delete a, delete old, Pending"),
        ("deleted", deleting(&[OLD, NEW]), &[], "delete a, delete old, release"),
        ("its own updater fails", deleting(&[NEW]), &["delete a"], "delete a"),
        ("it vouches for a status", Case { is_configured: false, ..deleting(&[NEW]) }, &[], "delete a"),
        ("by hand", hand_written(&[], json!({})), &[], "record a, push a"),
        ("invalid", hand_written(&[NEW], json!({"targets": []})), &[], "Pending, there is no target"),
        (
            "taken",
            Case { rival: rival(), ..hand_written(&[OLD], json!({})) },
            &[],
            "delete old, record , Pending, port 9000 is held by the LoadBalancer shop/other",
        ),
    ];
    for (name, mut case, failing, expected) in cases {
        assert_eq!(case.reconcile(failing), expected, "{name}");
    }
}

#[test]
fn an_accepted_backend_is_pushed_once_in_each_period() {
    let mut case = case(&[NEW], json!({}));
    assert_eq!([case.reconcile(&[]), case.reconcile(&[])], ["push a", ""]);
    case.now += RESYNC;
    assert_eq!(case.reconcile(&["push a"]), "push a", "it stays READY");
}

#[test]
fn a_former_updater_is_never_forgotten_and_holds_up_a_deletion_for_an_hour() {
    let (mut live, mut leaving) = (case(&[OLD, NEW], json!({})), deleting(&[OLD]));
    for expected in ["delete old", "release"] {
        assert_eq!(live.reconcile(&["delete old"]), "push a, delete old, push a");
        assert!(leaving.reconcile(&["delete old"]).ends_with(expected));
        (live.now, leaving.now) = (live.now + 12 * RESYNC, leaving.now + 12 * RESYNC);
    }
    leaving.state.abandoned = vec![Updater::parse(OLD.0).unwrap()];
    assert_eq!([leaving.reconcile(&[]), leaving.reconcile(&[])], ["delete old", ""]);
}
