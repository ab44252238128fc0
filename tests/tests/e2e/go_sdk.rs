//! The providers' official Go SDKs against `lbsim fakecloud`. The tests themselves are in `tests/go`.

use std::process::Command;

use lbsim_tests::FakeCloud;

fn go_test(selection: &str, fake: &FakeCloud) {
    let mut go = Command::new("go");
    go.args(["test", "-count=1", "-v", selection, "."])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/go"));
    let output = go.envs(&fake.env).output().expect("`go` is on the PATH");
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains("--- PASS"), "{said}");
}

#[test]
#[ignore = "needs Go"]
fn the_cloudscale_sdk_drives_the_fake() {
    go_test("-skip=^TestMetal", &FakeCloud::start(&[]));
}

#[test]
#[ignore = "needs Go"]
fn the_equinix_sdk_drives_the_fake() {
    go_test("-run=^TestMetal", &FakeCloud::start(&["--nodes", "12", "--address-quota", "4"]));
}
