//! `lbsim run` and its reports.

use std::fs;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::authoring::lbsim;
use crate::known_failures::with_our_known_failures;

const FAILS: &str = "
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - expect: {cloud: listeners, matches: {name: \"<b>\\e[31m&\"}, within: 1m}
";

const MANIFEST: &str = "
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {type: LoadBalancer, externalTrafficPolicy: Local, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {nodeSelector: {kubernetes.io/hostname: b}, containers: [{name: web, image: web}]}
---
{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: extra}}
";

fn folder_with(name: &str, text: &str) -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    folder
}

#[test]
fn the_library_passes_but_for_its_known_failures() {
    let printed = lbsim(&with_our_known_failures(), "run --seeds 2 --known-failures known.yaml", 0);
    assert!(printed.contains("ok    reference (2 seeds)") && printed.contains(" 0 failed"), "{printed}");
    let mut skips = printed.lines().filter(|line| line.starts_with("skip"));
    assert!(skips.all(|line| line.contains("hands over to another controller")), "{printed}");
}

#[test]
fn a_failure_says_where_and_what_and_how_to_replay_it() {
    let folder = folder_with("story.yaml", FAILS);
    let printed = lbsim(&folder, "run story.yaml --seed 7", 1);
    for part in [
        "FAIL  story (seed 7): step",
        "expected: at least one",
        "found: 0 of 1",
        "at: story.yaml:5",
        "POST /v1/load-balancers/listeners",
    ] {
        assert!(printed.contains(part), "{part}: {printed}");
    }
    let replay = printed.split_once("replay: lbsim ").unwrap().1.lines().next().unwrap();
    let replayed = lbsim(&folder, replay, 1);
    assert!(replayed.ends_with(&printed) && replayed.contains("EnsuredLoadBalancer"), "{replayed}");
    assert!(!replayed.contains('\u{1b}'));
}

#[test]
fn reports_count_every_run() {
    let folder = folder_with("story.yaml", FAILS);
    let printed = lbsim(&folder, "run reference story.yaml --seeds 2 --json --junit out/junit.xml", 1);
    let mut report: Value = serde_json::from_str(printed.lines().next().unwrap()).unwrap();
    assert!(report["requests"].take().as_u64().unwrap() > 100);
    assert!(report["failures"][1]["message"].take().as_str().unwrap().contains("--seed 1"));
    assert_eq!(
        report["failures"][1],
        json!({ "scenario": "story", "seed": 1, "check": "step", "message": null })
    );
    assert_eq!(
        ["runs", "passed", "failed", "skipped"].map(|key| report[key].as_u64().unwrap()),
        [4, 2, 2, 0]
    );

    let junit = fs::read_to_string(folder.path().join("out/junit.xml")).unwrap();
    assert!(
        junit.contains(r#"<testsuite name="story" tests="2" skipped="0" errors="0" failures="2""#),
        "{junit}"
    );
    assert!(junit.contains("&lt;b&gt;") && !junit.contains("<b>") && !junit.contains('\u{1b}'), "{junit}");

    assert!(
        lbsim(&folder, "run story.yaml reference --seeds 2 --fail-fast", 1).contains("0 passed, 1 failed")
    );
}

#[test]
fn a_trace_is_the_same_for_any_process_verbosity_and_number_of_jobs() {
    let folder = tempdir().unwrap();
    let [first, second] = ["--jobs 1", "--jobs 3 -v"].map(|flags| {
        lbsim(&folder, &format!("run reference --seeds 3 --trace trace.jsonl {flags}"), 0);
        fs::read_to_string(folder.path().join("trace.jsonl")).unwrap()
    });
    assert!(first == second);
    let head: Value = serde_json::from_str(first.lines().next().unwrap()).unwrap();
    assert_eq!(head, json!({ "type": "run", "version": 1, "scenario": "reference", "seed": 0 }));
    assert!(!first.contains(lbsim_fakecloud::providers::cloudscale::TOKEN));
}

#[test]
fn manifests_are_served_and_described() {
    let printed =
        lbsim(&folder_with("app.yaml", MANIFEST), "run --provider cloudscale app.yaml --nodes a,b,c", 0);
    for part in
        ["service shop/web: 203.0.113.", "members a, b, c", "monitor http", "port 80 -> b\n", "skipped extra"]
    {
        assert!(printed.contains(part), "{part}: {printed}");
    }
}

#[test]
fn a_manifest_that_cannot_be_served_fails() {
    let folder = folder_with("app.yaml", &MANIFEST.replace("{port: 80}", "{port: 80, protocol: SCTP}"));
    assert!(lbsim(&folder, "run --provider cloudscale app.yaml", 1).contains("port 80 is SCTP"));
}

#[test]
fn bad_usage_is_named() {
    let folder = folder_with("app.yaml", MANIFEST);
    fs::write(folder.path().join("plain.yaml"), MANIFEST.replace("LoadBalancer", "NodePort")).unwrap();
    let cases = [
        ("run refrence", "did you mean `reference`"),
        ("run app.yaml", "--provider"),
        ("run --filter nothing-has-this", "no scenario matches"),
        ("run --provider cloudscal app.yaml", "did you mean `cloudscale`"),
        ("run --provider cloudscale plain.yaml", "no Service of type LoadBalancer"),
        (
            "run --provider cloudscale app.yaml --env CLOUDSCALE_API_URL=http://other.invalid",
            "CLOUDSCALE_API_URL",
        ),
        ("run reference --seed 18446744073709551615 --seeds 2", "too large"),
        ("run reference --keep", "need a real cluster"),
        ("run reference --cluster local --context x", "goes with --cluster kind"),
        ("run reference --trace app.yaml/trace", "app.yaml is not a folder"),
        ("run reference --junit same --trace same", "another report"),
        ("run --provider cloudscale app.yaml --nodes 99999", "--nodes and --env: "),
    ];
    for (args, saying) in cases {
        let printed = lbsim(&folder, args, 2);
        assert!(printed.contains(saying), "{args}: {printed}");
    }
}

#[test]
fn a_report_replaces_a_report_but_no_scenario() {
    for name in ["story.yaml", "story.json"] {
        let story = r#"{"provider": "cloudscale", "nodes": 1, "steps": ["settle"]}"#;
        let folder = folder_with(name, story);
        for flag in ["--trace", "--report", "--junit"] {
            assert!(lbsim(&folder, &format!("run {flag} {name} reference"), 2).contains("would be lost"));
        }
        assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), story);
        fs::write(folder.path().join("out.xml"), "#".repeat(100_000)).unwrap();
        lbsim(&folder, &format!("run {name} --junit out.xml"), 0);
        assert!(!fs::read_to_string(folder.path().join("out.xml")).unwrap().contains('#'));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_an_error() {
    let full = fs::File::create("/dev/full").unwrap();
    let output =
        std::process::Command::new(env!("CARGO_BIN_EXE_lbsim")).arg("schema").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write to standard output"));
}

#[test]
fn a_run_that_outgrows_its_log_is_replayed_for_a_whole_trace_and_a_failure() {
    let story = "{provider: cloudscale, steps: [service: {name: web, ports: [80]}, wait: 80m,
        expect: {requests: POST /v1/load-balancers, count: 2}]}";
    let folder = folder_with("story.yaml", story);
    let printed = lbsim(&folder, "run story.yaml --trace trace.jsonl", 1);
    assert!(printed.contains("found: 1\n") && printed.contains("POST /v1/load-balancers {"), "{printed}");
    let trace = fs::read_to_string(folder.path().join("trace.jsonl")).unwrap();
    let lines = trace.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let places = Vec::from_iter(lines.filter_map(|line| line["seq"].as_u64()));
    assert!(places.len() > 7000 && places[0] < 10, "{} from {}", places.len(), places[0]);
    assert!(places.windows(2).all(|pair| (1..10).contains(&(pair[1] - pair[0]))));
}

#[test]
fn validate_refuses_nodes_that_could_not_join() {
    let folder =
        folder_with("story.yaml", "{provider: cloudscale, nodes: [{name: a, zone: mars}], steps: [settle]}");
    assert!(lbsim(&folder, "run story.yaml", 1).contains("there is no zone"));
    assert!(lbsim(&folder, "validate story.yaml", 2).contains("there is no zone"));
}
