//! `explore` and `sweep`: quick slices of both, and proof that they find what is there.
#![cfg(test)]

#[path = "../../examples/two-mistakes/cloud.rs"]
mod cloud;
#[path = "../../examples/two-mistakes/controller.rs"]
mod controller;

use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use controller::Mistake;
use lbsim::{Exploration, Scenario, Simulation, Topic};
use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::known_failures::with_our_known_failures;

const PAUSE: Duration = Duration::from_secs(10);
const ONE_SERVICE: &str = "{provider: cloudscale, nodes: 1, controller: {args: [--controllers=service]}, \
                           steps: [service: {name: web, ports: [80]}]}";

fn example(mistakes: &'static [Mistake]) -> Simulation {
    Simulation::of(move |context| controller::run(context, mistakes, PAUSE))
}

fn basic() -> Exploration {
    Exploration::cloudscale().only([Topic::Faults])
}

/// Runs `lbsim` in the folder, requires this exit status, and returns its standard output.
#[track_caller]
fn lbsim(folder: &TempDir, args: &str, status: i32) -> String {
    let output =
        Command::new(env!("CARGO_BIN_EXE_lbsim")).current_dir(folder).args(args.split(' ')).output().unwrap();
    let [printed, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "lbsim {args}\n{printed}{errors}");
    printed
}

#[track_caller]
pub fn json(folder: &TempDir, args: &str, status: i32) -> Value {
    serde_json::from_str(&lbsim(folder, &format!("{args} --json"), status)).unwrap()
}

/// Returns the checks that failed.
#[track_caller]
fn assert_found_and_shrunk(mistakes: &'static [Mistake], seeds: std::ops::Range<u64>) -> Vec<String> {
    let simulation = example(mistakes);
    let report = simulation.explore(&basic(), seeds);
    assert!(!report.findings().is_empty(), "{report}");
    for finding in report.findings() {
        assert!(finding.yaml.matches("\n  - ").count() <= 5, "{report}");
        let written = Scenario::from_yaml(&finding.yaml).unwrap();
        assert_eq!(simulation.run(&written, finding.seed).failure().unwrap().check, finding.failure.check);
        example(&[]).run(&written, finding.seed).assert_passed();
    }
    report.findings().iter().map(|finding| finding.failure.check.clone()).collect()
}

#[test]
fn our_controller_passes_a_slice_of_generated_runs() {
    json(&with_our_known_failures(), "explore --runs 90 --known-failures known.yaml", 0);
}

#[test]
fn each_exploration_is_for_its_own_provider() {
    let gives_up = Simulation::of(|_| async { Err("it gives up".into()) });
    for (exploration, provider) in [(Exploration::equinix(), "equinix"), (Exploration::paperlb(), "paperlb")]
    {
        let report = gives_up.explore(&exploration.only([]), 0..1);
        assert!(report.findings()[0].yaml.contains(&format!("provider: {provider}\n")), "{report}");
    }
}

#[test]
fn our_controller_passes_a_slice_of_a_sweep_in_which_every_fault_strikes() {
    let report =
        json(&with_our_known_failures(), "sweep type-change --shard 0/11 --known-failures known.yaml", 0);
    let coverage = &report["coverage"];
    let routes = coverage["routes"].as_array().unwrap().iter().map(|route| &route["faults"]);
    let effects = routes.chain(coverage["watches"].as_object().unwrap().values());
    let struck: u64 =
        effects.flat_map(|counts| counts.as_object().unwrap().values()).filter_map(Value::as_u64).sum();
    assert!(struck > 40 && struck + 1 >= report["runs"].as_u64().unwrap(), "{report}");
    assert!(coverage["unreached"].as_array().unwrap().contains(&"PATCH /v1/floating-ips/*".into()));
}

#[test]
fn trusting_an_annotation_is_found() {
    assert!(assert_found_and_shrunk(&[Mistake::TrustsAnnotation], 0..30).contains(&"no-leak".into()));
}

#[test]
fn reading_an_error_as_absent_is_found() {
    assert!(assert_found_and_shrunk(&[Mistake::ErrorMeansAbsent], 0..30).contains(&"no-outage".into()));
}

#[test]
fn without_its_mistakes_the_example_passes_the_same_runs() {
    example(&[]).explore(&basic(), 0..30).assert_passed();
}

#[test]
#[ignore = "takes minutes"]
fn each_mistake_is_found_within_100_runs_of_ten_seeds() {
    for first in (1..=10).map(|seed| seed * 1000) {
        assert_found_and_shrunk(&[Mistake::TrustsAnnotation], first..first + 100);
        assert_found_and_shrunk(&[Mistake::ErrorMeansAbsent], first..first + 100);
        example(&[]).explore(&basic(), first..first + 100).assert_passed();
    }
}

#[test]
fn a_sweep_finds_the_create_whose_reply_is_lost() {
    let report = example(&[Mistake::TrustsAnnotation]).sweep(&Scenario::from_yaml(ONE_SERVICE).unwrap(), 0);
    let lost = report.findings().iter().find(|finding| finding.yaml.contains("POST /v1/load-balancers,"));
    assert!(lost.is_some_and(|lost| lost.failure.check == "no-leak" && lost.count > 1), "{report}");
}

#[test]
fn a_failure_that_does_not_repeat_is_told_as_such() {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    let fickle = Simulation::of(|context| async {
        if HAS_RUN.swap(true, Ordering::Relaxed) {
            controller::run(context, &[], PAUSE).await
        } else {
            Ok(())
        }
    });
    let report = fickle.explore(&Exploration::cloudscale().only([]), 0..1);
    let [finding] = report.findings() else { panic!("{report}") };
    assert!(!finding.repeats && finding.failure.message.contains("not shrunk"), "{report}");
}

#[test]
fn shards_add_up_to_the_whole_for_any_number_of_jobs() {
    let folder = tempdir().unwrap();
    let explore =
        |flag: &str| json(&folder, &format!("explore --only ports,faults --runs 7 --seed 3 {flag}"), 0);
    let whole = explore("--jobs 1");
    assert_eq!(whole, explore("--jobs 3"));
    let shards = [0, 1, 2].map(|index| explore(&format!("--shard {index}/3")));
    for key in ["runs", "requests"] {
        assert_eq!(whole[key], shards.iter().filter_map(|shard| shard[key].as_u64()).sum::<u64>());
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_failure_is_reported_once_and_its_file_replays_with_the_printed_command() {
    let folder = tempdir().unwrap();
    // This is only true if nothing holds the controller up.
    let hasty = ONE_SERVICE.replace("]}]}", "]}, wait: 5s, cloud: {update: load-balancers, with: {}}]}");
    fs::write(folder.path().join("hasty.yaml"), hasty).unwrap();
    let report = json(&folder, "explore hasty.yaml --runs 20 --out found --junit junit.xml", 1);
    let [failure] = &report["failures"].as_array().unwrap()[..] else { panic!("{report}") };
    assert!(failure["count"].as_u64() > Some(1) && failure["count"] == report["failed"], "{report}");
    let replay = failure["message"].as_str().unwrap().split("replay: lbsim ").last().unwrap();
    assert_eq!(json(&folder, replay, 1)["failures"][0]["check"], failure["check"]);
    assert!(fs::read_to_string(folder.path().join("junit.xml")).unwrap().contains(replay));
}

#[test]
fn a_fault_that_changes_the_end_fails_a_sweep() {
    let folder = tempdir().unwrap();
    // Whoever is served first gets the only address.
    let race = "provider: cloudscale
cloud: {address-quota: 1}
steps:
  - settle
  - mark: added-fault
  - fault: {request: POST /v1/load-balancers, effect: late, by: 10s}
  - service: {name: first, ports: [80]}
  - wait: 2s
  - service: {name: second, ports: [80]}";
    fs::write(folder.path().join("race.yaml"), race).unwrap();
    let failure = &json(&folder, "sweep race.yaml", 1)["failures"][0];
    assert_eq!(failure["check"], "same-outcome");
    let replay = failure["message"].as_str().unwrap().split("replay: lbsim ").last().unwrap();
    assert_eq!(json(&folder, replay, 1)["failures"][0]["check"], "same-outcome");
}

fn written(steps: &str) -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("story.yaml"), format!("provider: cloudscale\nnodes: 1\n{steps}")).unwrap();
    folder
}

#[test]
fn a_sweep_tells_a_watched_kind_from_one_whose_name_begins_alike() {
    let watches =
        &json(&tempdir().unwrap(), "sweep paperlb-life-cycle --shard 0/13", 0)["coverage"]["watches"];
    assert!(watches["loadbalancers"].is_object(), "{watches}");
}

#[test]
fn what_passes_as_written_passes_with_nothing_added() {
    for steps in [
        "steps: [fault: {request: POST /v1/load-balancers, effect: 503, times: 1000}, \
                 service: {name: web, ports: [80]}, wait: 10s]",
        "cloud: {provisioning: 20m}\nsteps: [service: {name: web, ports: [80]}, settle: {within: 1h}]",
        "steps: [mark: added-fault, fault: {effect: 503}]",
        "steps: [expect: {object: node/node-1, save: node}, \
                 expect: {api: kubernetes, requests: 'DELETE /api/${node.apiVersion}/nodes/*', count: 0}]",
        "expect-failure: step\nsteps: [expect: {requests: POST /v1/load-balancers, count: 5}]",
    ] {
        lbsim(&written(steps), "explore story.yaml --runs 1", 0);
    }
}

#[test]
fn an_assertion_that_is_no_race_is_kept() {
    let folder = written("steps: [wait: 1m, mark: here, expect: {cloud: load-balancers, count: 7}]");
    assert_eq!(json(&folder, "explore story.yaml --runs 1", 1)["failures"][0]["check"], "step");
}

#[test]
fn steps_that_are_refused_for_different_reasons_are_different_causes() {
    let folder = written("steps: [delete: service/absent]");
    let bogus = "{provider: cloudscale, steps: [service: {name: web, ports: [80], spec: {type: Bogus}}]}";
    fs::write(folder.path().join("other.yaml"), bogus).unwrap();
    assert_eq!(json(&folder, "sweep story.yaml other.yaml", 1)["failures"].as_array().unwrap().len(), 2);
}

#[test]
fn bad_usage_ends_with_status_2() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("file"), "").unwrap();
    for args in [
        "--shard 2/2",
        "--shard 1",
        "--runs 0",
        "--for soon",
        "--only falts",
        "--out file/below",
        "--runs 1 --shard 1/2",
    ] {
        lbsim(&folder, &format!("explore {args}"), 2);
    }
}

#[test]
fn only_the_written_file_has_the_content_of_a_secret() {
    let folder = tempdir().unwrap();
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: s3cret}}";
    let fails = "{expect: {object: secret/key, absent: true, within: 1s}}";
    let story = format!("{{provider: cloudscale, steps: [{{apply: {secret}}}, {fails}]}}");
    fs::write(folder.path().join("story.yaml"), story).unwrap();

    let failure = &json(&folder, "explore story.yaml --runs 1", 1)["failures"][0];

    let [message, file] = ["message", "file"].map(|key| failure[key].as_str().unwrap());
    assert!(message.contains("kind: Secret") && !message.contains("s3cret"), "{message}");
    assert!(fs::read_to_string(folder.path().join(file)).unwrap().contains("s3cret"));
}
