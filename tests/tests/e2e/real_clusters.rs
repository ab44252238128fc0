//! `lbsim run` on real control planes.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::thread::sleep;
use std::time::Duration;

use lbsim_tests::lbsim;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::{TempDir, tempdir};

const FAILS: &str = "{provider: cloudscale, steps: [{service: {name: web, ports: [80]}}, {expect: {cloud: pools, count: 9, within: 1s}}]}";
const WAITS: &str = "{provider: cloudscale, steps: [{service: {name: web, ports: [80]}}, {wait: 10m}]}";

/// A working directory, with a temporary directory in it that shows what lbsim leaves behind.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempdir().unwrap());
        fs::create_dir(sandbox.path().join("tmp")).unwrap();
        sandbox
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.path().join(name), text).unwrap();
    }

    pub fn lbsim(&self, args: &str) -> Command {
        let mut command = lbsim();
        command.current_dir(self.path()).env("TMPDIR", self.path().join("tmp")).args(args.split(' '));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The command lines of the processes that work in the temporary directory.
    pub fn processes(&self) -> Vec<String> {
        let processes = fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().path());
        let ours = processes.filter(|process| {
            fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(self.path().join("tmp")))
        });
        ours.filter_map(|process| fs::read_to_string(process.join("cmdline")).ok()).collect()
    }

    pub fn leftovers(&self) -> Vec<String> {
        let files = fs::read_dir(self.path().join("tmp"))
            .unwrap()
            .map(|entry| entry.unwrap().path().display().to_string());
        files.chain(self.processes()).collect()
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        assert!(eventually(|| self.leftovers().is_empty()), "left behind: {:?}", self.leftovers());
    }
}

pub fn eventually(holds: impl Fn() -> bool) -> bool {
    (0..1200).any(|_| {
        sleep(Duration::from_millis(100));
        holds()
    })
}

pub fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// Requires this exit status, and returns what was printed.
#[track_caller]
pub fn printed(output: Output, status: i32) -> String {
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

fn rendered_chart(settings: &[&str]) -> String {
    rendered_chart_in("kube-system", settings)
}

fn rendered_chart_in(namespace: &str, settings: &[&str]) -> String {
    let chart = concat!(env!("CARGO_MANIFEST_DIR"), "/../controller/deploy/chart");
    let mut helm = Command::new("helm");
    helm.args(["template", "lbsim", chart, "--namespace", namespace]);
    printed(helm.args(settings.iter().flat_map(|setting| ["--set", setting])).output().unwrap(), 0)
}

#[test]
fn missing_programs_are_an_environment_failure_that_says_how_to_get_them() {
    let sandbox = Sandbox::new();
    for (cluster, hint) in [("local", "scripts/install-control-plane"), ("kind", "kind.sigs.k8s.io")] {
        let mut command = sandbox.lbsim(&format!("run reference --cluster {cluster}"));
        let text = printed(
            command.env("PATH", sandbox.path()).env_remove("KUBEBUILDER_ASSETS").output().unwrap(),
            3,
        );
        assert!(text.contains(hint), "{text}");
    }
    sandbox.assert_clean();
}

/// Among them is the leader that is killed in the middle of a create.
#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and helm"]
fn the_smoke_scenarios_pass_under_the_charts_rbac() {
    let sandbox = Sandbox::new();
    sandbox.write("chart.yaml", rendered_chart(&[]));
    let args = "run --cluster local --filter cloudscale --filter smoke --rbac chart.yaml --jobs 3 --trace trace.jsonl";
    let text = printed(sandbox.lbsim(args).output().unwrap(), 0);
    assert!(text.contains("ok    leader-killed") && text.contains(" 0 skipped"), "{text}");
    let trace = fs::read_to_string(sandbox.path().join("trace.jsonl")).unwrap();
    assert!(
        trace.contains(r#""type":"log""#) && !trace.contains(lbsim_fakecloud::providers::cloudscale::TOKEN)
    );
    sandbox.assert_clean();
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and helm"]
fn paperlb_needs_no_right_that_the_chart_lacks() {
    let sandbox = Sandbox::new();
    sandbox.write("chart.yaml", rendered_chart_in("paperlb-system", &["provider=paperlb"]));
    let args = "run paperlb-permissions --cluster local --rbac chart.yaml";
    assert!(printed(sandbox.lbsim(args).output().unwrap(), 0).contains("1 passed"));
    sandbox.assert_clean();
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and helm"]
fn a_missing_right_fails_the_run_and_keep_leaves_the_cluster_up() {
    let sandbox = Sandbox::new();
    sandbox.write("chart.yaml", rendered_chart(&[]).replace("services/status", "services/proxy"));
    let text = printed(
        sandbox.lbsim("run reference drift --cluster local --rbac chart.yaml --keep").output().unwrap(),
        1,
    );
    assert!(text.contains("(seed 0): permitted") && !text.contains("drift"), "{text}");
    assert!(
        text.contains("replay: lbsim run reference --seed 0 -v --cluster local --rbac chart.yaml"),
        "{text}"
    );

    let after = |words| text.split_once(words).unwrap().1.lines().next().unwrap();
    let services =
        Command::new("kubectl").env("KUBECONFIG", after("KUBECONFIG=")).args(["get", "services"]).output();
    let removed = Command::new("sh").args(["-c", after("to remove it: ")]).output().unwrap();
    assert!(printed(services.unwrap(), 0).contains("admin"));
    printed(removed, 0);
    sandbox.assert_clean();
}

#[test]
#[ignore = "needs etcd, kube-apiserver and kube-controller-manager"]
fn a_run_starts_clean_after_one_that_failed() {
    let sandbox = Sandbox::new();
    sandbox.write("fails.yaml", FAILS);
    sandbox.write("clean.yaml", "{provider: cloudscale, nodes: 0, steps: [{expect: {object: service/web, absent: true, within: 0s}}, {expect: {object: node/node-1, absent: true, within: 0s}}]}");
    let text =
        printed(sandbox.lbsim("run fails.yaml clean.yaml --cluster local --jobs 1").output().unwrap(), 1);
    assert!(text.contains("FAIL  fails") && text.contains("ok    clean"), "{text}");
    sandbox.assert_clean();
}

#[test]
#[ignore = "needs etcd, kube-apiserver and kube-controller-manager"]
fn no_signal_leaves_a_process_or_a_directory_behind() {
    for (sent, once_running) in
        [(Signal::INT, "controller-process"), (Signal::TERM, "etcd"), (Signal::KILL, "controller-process")]
    {
        let sandbox = Sandbox::new();
        sandbox.write("waits.yaml", WAITS);
        let child = sandbox.lbsim("run waits.yaml --cluster local").spawn().unwrap();
        assert!(eventually(|| sandbox.processes().iter().any(|process| process.contains(once_running))));
        signal(&child, sent);
        let output = child.wait_with_output().unwrap();
        if sent != Signal::KILL {
            assert!(printed(output, 3).contains("interrupted"));
        }
        sandbox.assert_clean();
    }
}
