//! `lbsim new`, `validate`, `list` and `schema`, as someone who writes scenarios uses them.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::{TempDir, tempdir};

/// Runs `lbsim` in the folder, requires this exit status, and returns what it printed.
#[track_caller]
pub fn lbsim(folder: &TempDir, args: &str, status: i32) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lbsim"));
    let output = command.current_dir(folder).args(args.split(' ')).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "lbsim {args}\n{printed}");
    printed
}

#[test]
fn a_starter_passes_and_is_never_overwritten() {
    let folder = tempdir().unwrap();
    lbsim(&folder, "new stories/first", 0);
    assert!(lbsim(&folder, "run stories/first.yaml", 0).contains("1 passed"));

    let path = folder.path().join("stories/first.yaml");
    fs::write(&path, "edited").unwrap();
    assert!(lbsim(&folder, "new stories/first.yaml", 2).contains("already exists"));
    assert_eq!(fs::read_to_string(path).unwrap(), "edited");
}

#[test]
fn a_copy_of_a_library_scenario_runs_without_the_files_that_it_applied() {
    let folder = tempdir().unwrap();
    lbsim(&folder, "new copy.yaml --from manifest", 0);
    assert!(lbsim(&folder, "run copy.yaml", 0).contains("1 passed"));
    assert!(lbsim(&folder, "new --from manifets", 2).contains("did you mean `manifest`?"));
}

#[test]
fn validate_reports_every_file_and_ends_with_status_2_if_one_is_bad() {
    let folder = tempdir().unwrap();
    assert!(lbsim(&folder, "validate .", 2).contains("no YAML or JSON file"));
    fs::write(folder.path().join("a.yaml"), "provider: cloudscale\nsteps: [setle]").unwrap();
    fs::write(folder.path().join("b.yaml"), "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}")
        .unwrap();
    fs::write(folder.path().join("c.yaml"), "provider: cloudscale\nsteps: [settle]").unwrap();

    let printed = lbsim(&folder, "validate .", 2);
    for expected in
        ["a.yaml:2:9: unknown step", "`settle`?", "manifest of 1 object", "scenario of 1 step", "1 of 3"]
    {
        assert!(printed.contains(expected), "{expected} in {printed}");
    }
    assert_eq!(
        lbsim(&folder, "validate c.yaml --print", 0),
        "---\nprovider: cloudscale\nsteps:\n  - settle\n"
    );
}

#[test]
fn list_filters_the_library_and_schema_prints_json() {
    let folder = tempdir().unwrap();
    let listed: Value =
        serde_json::from_str(&lbsim(&folder, "list --json --filter cloudscale --filter annotation", 0))
            .unwrap();
    let names: Vec<_> =
        listed.as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap()).collect();
    assert_eq!(names.iter().filter(|name| name.starts_with("annotation-")).count(), 24);
    assert!(!names.contains(&"reference"));
    assert!(
        lbsim(&folder, "list --filter lost-create", 0)
            .starts_with("lost-create-reply  cloudscale  The create")
    );
    lbsim(&folder, "list --filter no-such-word", 2);

    let schema: Value = serde_json::from_str(&lbsim(&folder, "schema", 0)).unwrap();
    assert_eq!(schema["properties"]["provider"]["enum"][0], "cloudscale");
}

#[test]
fn completions_offer_flags_but_not_the_hidden_command() {
    let script = lbsim(&tempdir().unwrap(), "completions bash", 0);
    assert!(script.contains("--fail-fast") && !script.contains("controller-process"), "{script}");
}

#[test]
fn fakecloud_replaces_no_file_of_the_users() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("ca.pem"), "mine").unwrap();
    assert!(lbsim(&folder, "fakecloud --dir .", 2).contains("would be lost"));
    assert_eq!(fs::read_to_string(folder.path().join("ca.pem")).unwrap(), "mine");
}
