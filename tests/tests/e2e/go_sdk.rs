//! The official cloudscale.ch Go SDK against `lbsim fakecloud`. The tests themselves are in `tests/go`.

use std::process::Command;

use lbsim_tests::FakeCloud;

#[test]
#[ignore = "needs Go"]
fn the_official_sdk_drives_the_fake() {
    let fake = FakeCloud::start(&[]);
    let mut go = Command::new("go");
    go.args(["test", "-count=1", "-v", "."]).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/go"));
    let output = go.envs(&fake.env).output().expect("`go` is on the PATH");
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains("--- PASS"), "{said}");
}
