//! `--known-failures`.

use std::fs;

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::authoring::lbsim;

const OURS: &str = include_str!("../../known-failures.yaml");

/// A folder that has the project's own list as `known.yaml`.
pub fn with_our_known_failures() -> TempDir {
    folder(OURS)
}

fn folder(list: &str) -> TempDir {
    let folder = tempdir().unwrap();
    let story = |count| {
        format!("{{provider: cloudscale, steps: [expect: {{cloud: servers, count: {count}, within: 1s}}]}}")
    };
    for (name, text) in [("fails.yaml", story(7)), ("passes.yaml", story(3)), ("known.yaml", list.into())] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

#[test]
fn a_listed_failure_is_reported_and_fails_nothing() {
    let folder = folder("- {scenario: fails, check: step, message: servers}");
    let printed =
        lbsim(&folder, "run fails.yaml passes.yaml --known-failures known.yaml --json --junit out.xml", 0);
    let report: Value = serde_json::from_str(printed.lines().next().unwrap()).unwrap();
    assert_eq!(["passed", "failed", "known"].map(|key| report[key].as_u64().unwrap()), [1, 0, 1]);
    assert!(printed.contains("known fails (seed 0): step"), "{printed}");
    assert!(fs::read_to_string(folder.path().join("out.xml")).unwrap().contains("<skipped"));
}

#[test]
fn an_entry_excuses_no_other_failure() {
    for entry in ["passes, check: step", "fails, check: served", "fails, check: step, message: members"] {
        let printed = lbsim(
            &folder(&format!("- {{scenario: {entry}}}")),
            "run fails.yaml --known-failures known.yaml",
            1,
        );
        assert!(printed.contains("FAIL  fails (seed 0): step"), "{entry}: {printed}");
    }
}

#[test]
fn an_entry_that_no_longer_happens_fails_unless_its_scenario_did_not_run() {
    let folder = folder("# Mended.\n- {scenario: passes, check: step}");
    let printed = lbsim(&folder, "run passes.yaml --seeds 2 --known-failures known.yaml", 1);
    assert!(printed.contains("known.yaml:2") && printed.contains("remove that entry"), "{printed}");
    lbsim(&folder, "run bare-cidr --known-failures known.yaml", 0);
}

#[test]
fn a_sweep_neither_fails_for_a_listed_failure_nor_shrinks_it() {
    let folder = folder("- {scenario: fails, check: step}");
    assert!(
        lbsim(&folder, "sweep fails.yaml --known-failures known.yaml", 0).contains("known step in 1 run")
    );
    assert!(!folder.path().join("lbsim-failures").exists());
}

#[test]
fn a_bad_list_is_refused_before_anything_runs() {
    for (list, saying) in [
        ("- {scenario: fails, check: stepp}", "did you mean `step`"),
        ("- {scenario: fails}", "`check`"),
        ("- {scenario: fails, check: step, mesage: x}", "did you mean `message`"),
    ] {
        let printed = lbsim(&folder(list), "run fails.yaml --known-failures known.yaml", 2);
        assert!(printed.contains(saying) && printed.contains("known.yaml:1"), "{printed}");
    }
}

#[test]
fn each_entry_of_the_projects_list_names_a_scenario_of_the_library() {
    let entries: Option<Vec<Value>> = serde_saphyr::from_str(OURS).unwrap();
    let library = lbsim::Scenario::library().unwrap();
    for entry in entries.unwrap_or_default() {
        assert!(library.iter().any(|scenario| entry["scenario"] == scenario.name()), "{entry}");
    }
}
