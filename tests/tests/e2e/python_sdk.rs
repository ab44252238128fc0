//! The official Equinix Python SDK against `lbsim fakecloud`. The tests themselves are in `tests/python`.

use std::path::Path;
use std::process::Command;

use lbsim_tests::FakeCloud;

/// Returns what the program said.
fn run(command: &mut Command) -> String {
    let output = command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/python")).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{said}");
    said
}

#[test]
#[ignore = "needs Python"]
fn the_official_sdk_drives_the_fake() {
    let environment = Path::new(env!("CARGO_TARGET_TMPDIR")).join("equinix-sdk");
    let python = || Command::new(environment.join("bin/python"));
    run(Command::new("python3").args(["-m", "venv"]).arg(&environment));
    run(python().args([
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-compile",
        "--requirement",
        "requirements.txt",
    ]));

    let fake = FakeCloud::start(&["--nodes", "12", "--address-quota", "4"]);
    let said = run(python().args(["-B", "-m", "unittest", "--verbose"]).envs(&fake.env));
    assert!(said.contains("... ok"), "{said}");
}
