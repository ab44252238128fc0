//! What the library must cover. The integration tests run it.

use std::collections::BTreeSet;

use super::*;
use crate::model::{
    CloudAction, FaultKind, Keyword, NodeAction, NodeChange, ProcessAction, Requirement, Step,
};
use crate::{format, providers};

const ANNOTATIONS: [&str; 24] = [
    "uuid",
    "config-version",
    "name",
    "flavor",
    "zone",
    "vip-addresses",
    "floating-ips",
    "pool-algorithm",
    "pool-protocol",
    "force-hostname",
    "ip-mode",
    "health-monitor-delay-s",
    "health-monitor-timeout-s",
    "health-monitor-up-threshold",
    "health-monitor-down-threshold",
    "health-monitor-type",
    "health-monitor-http",
    "listener-protocol",
    "listener-allowed-cidrs",
    "timeout-client-data-ms",
    "timeout-member-connect-ms",
    "timeout-member-data-ms",
    "listener-allowed-subnets",
    "node-selector",
];

fn loaded() -> Vec<Loaded> {
    let vocabulary = providers::vocabulary();
    all()
        .iter()
        .map(|entry| entry.load(vocabulary).unwrap_or_else(|error| panic!("{}", error.render(false))))
        .collect()
}

fn tagged(library: &[Loaded], tag: &str) -> Vec<Loaded> {
    library.iter().filter(|loaded| loaded.scenario.tags.iter().any(|own| own == tag)).cloned().collect()
}

#[test]
fn every_scenario_is_described_named_uniquely_and_filed_under_its_provider() {
    let mut names = BTreeSet::new();
    for (entry, loaded) in all().iter().zip(loaded()) {
        let folder = loaded.scenario.companion.as_ref().map_or(loaded.scenario.provider.0, |own| own.name);
        assert_eq!(folder, entry.provider, "{}", entry.name);
        assert!(!loaded.scenario.description.is_empty(), "{}", entry.name);
        assert!(names.insert(entry.name), "{}", entry.name);
    }
    assert_eq!(find("cloudscale/reference").unwrap().name, "reference");
    assert!(find("equinix/reference").is_none());
}

#[test]
fn every_scenario_reads_back_as_it_is_written() {
    let vocabulary = providers::vocabulary();
    for (entry, loaded) in all().iter().zip(loaded()) {
        let again = format::parse("again.yaml", loaded.scenario.to_yaml().as_bytes(), entry, vocabulary);
        assert_eq!(again.unwrap().scenario, loaded.scenario);
    }
}

#[test]
fn every_cloudscale_annotation_has_a_scenario_that_sets_it() {
    for annotation in ANNOTATIONS {
        let entry =
            find(&format!("annotation-{annotation}")).unwrap_or_else(|| panic!("none for {annotation}"));
        let key = format!("k8s.cloudscale.ch/loadbalancer-{annotation}");
        let sets_it =
            |step: &Step| matches!(step, Step::Service(service) if service.annotations.contains_key(&key));
        assert!(entry.load(providers::vocabulary()).unwrap().scenario.steps.iter().any(sets_it), "{key}");
    }
}

#[test]
fn every_upstream_cloudscale_fault_has_a_scenario() {
    let mut library = loaded();
    library.retain(|loaded| loaded.path.starts_with("library/cloudscale/"));
    let uncovered: Vec<_> =
        (1..=28).filter(|n| tagged(&library, &format!("upstream-fault-{n}")).is_empty()).collect();
    assert!(uncovered.is_empty(), "no scenario for {uncovered:?}");
}

#[test]
fn every_upstream_equinix_fault_has_a_scenario() {
    let mut library = loaded();
    library.retain(|loaded| loaded.path.starts_with("library/equinix/"));
    let uncovered: Vec<_> =
        (1..=29).filter(|n| tagged(&library, &format!("upstream-fault-{n}")).is_empty()).collect();
    assert!(uncovered.is_empty(), "no scenario for {uncovered:?}");
}

#[test]
fn every_upstream_fault_of_the_nodeport_updater_has_a_scenario() {
    let mut library = loaded();
    library.retain(|loaded| loaded.scenario.companion.is_some());
    assert!((1..=9).all(|n| !tagged(&library, &format!("upstream-fault-{n}")).is_empty()));
}

#[test]
fn every_upstream_paperlb_fault_has_a_scenario() {
    let mut library = loaded();
    library.retain(|loaded| loaded.path.starts_with("library/paperlb/"));
    let uncovered: Vec<_> =
        (1..=17).filter(|n| tagged(&library, &format!("upstream-fault-{n}")).is_empty()).collect();
    assert!(uncovered.is_empty(), "no scenario for {uncovered:?}");
}

#[test]
fn fewer_than_one_in_ten_need_simulated_time() {
    let library = loaded();
    let simulated = library.iter().filter(|loaded| loaded.scenario.requires.contains(&Requirement::Sim));
    assert!(simulated.count() * 10 < library.len());
}

/// The match has no wildcard, so a new kind of step does not compile until it is named here.
fn kind(step: &Step) -> String {
    let variant = |debug: String| debug.split(['(', ' ']).next().unwrap().to_owned();
    match step {
        Step::Node(NodeAction::Add(_)) => "node add".into(),
        Step::Node(NodeAction::Change(change, _)) => format!("node {change}"),
        Step::Process(process, action) => format!("{process} {action}"),
        Step::Cloud(step) => match step.action {
            CloudAction::Create { .. } => "cloud create".into(),
            CloudAction::Update { .. } => "cloud update".into(),
            CloudAction::Delete { .. } => "cloud delete".into(),
        },
        Step::Fault(fault) => match &fault.kind {
            FaultKind::Request { effect, .. } => variant(format!("{effect:?}")),
            FaultKind::Watch { effect, .. } => variant(format!("{effect:?}")),
        },
        Step::Expect(expect) => format!("expect {}", variant(format!("{:?}", expect.what))),
        Step::Service(_)
        | Step::Apply(_)
        | Step::Patch { .. }
        | Step::Delete(_)
        | Step::Token(_)
        | Step::Snapshot(_)
        | Step::Restore(_)
        | Step::HandOver(_)
        | Step::Heal
        | Step::Wait(_)
        | Step::Settle { .. }
        | Step::Mark(_)
        | Step::Connect(_)
        | Step::Keep(_)
        | Step::Release => variant(format!("{step:?}")),
    }
}

#[test]
fn the_smoke_set_is_small_runs_anywhere_and_has_every_step_and_effect() {
    let smoke = tagged(&loaded(), "smoke");
    for provider in providers::vocabulary().providers.keys() {
        let count = smoke.iter().filter(|loaded| loaded.scenario.provider == *provider).count();
        assert!(count <= 15, "{count} scenarios of {provider}");
    }
    assert!(smoke.iter().all(|loaded| !loaded.scenario.requires.contains(&Requirement::Sim)));

    let plain = "Service Apply Patch Delete Heal Wait Settle Mark Connect Keep Release";
    let effects =
        "Status LoseRequest LoseReply Hang Garble Delay Late CrashBefore CrashAfter Lag Drop Expire";
    let mut wanted: BTreeSet<String> = plain.split(' ').chain(effects.split(' ')).map(String::from).collect();
    wanted.extend(
        ["Object", "Absent", "Cloud", "Event", "Requests", "Log"].map(|what| format!("expect {what}")),
    );
    wanted.extend(["create", "update", "delete"].map(|verb| format!("cloud {verb}")));
    wanted.extend(NodeChange::words().iter().chain(&["add"]).map(|change| format!("node {change}")));
    wanted.extend(ProcessAction::words().iter().map(|action| format!("controller {action}")));
    // Swapping needs a second controller, which the library cannot assume.
    wanted.retain(|kind| !kind.starts_with("controller use-"));

    let found: BTreeSet<String> = smoke.iter().flat_map(|loaded| &loaded.scenario.steps).map(kind).collect();
    assert_eq!(Vec::from_iter(wanted.symmetric_difference(&found)), Vec::<&String>::new());
}
