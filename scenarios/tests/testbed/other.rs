//! Hand-overs, windows and waivers, and what another binary is refused. None of it needs a real cluster.

use std::fs;

use lbsim::Scenario;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::authoring::lbsim;
use crate::wrong::{Flaw, flawed};

const WEB: &str = "{service: {name: web, ports: [80]}}";

fn story(provider: &str, rest: &str) -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("story.yaml"), format!("{{provider: {provider}, {rest}}}")).unwrap();
    folder
}

#[test]
fn a_hand_over_changes_which_controller_runs() {
    let idle = flawed(Flaw { never_sends: Some((http::Method::POST, "/listeners")), ..Flaw::default() });
    let run = |steps: &str| {
        idle.run(&Scenario::from_yaml(&format!("{{provider: cloudscale, steps: [{steps}]}}")).unwrap(), 0)
    };
    run(&format!("{WEB}, {{expect: {{cloud: pools}}}}, {{controller: use-ours}}")).assert_passed();
    let handed_back = run(&format!("{{controller: use-ours}}, settle, {{controller: use-other}}, {WEB}"));
    assert_eq!(handed_back.failure().unwrap().check, "served");
}

#[test]
fn the_librarys_hand_overs_pass_between_two_copies_of_ours() {
    for name in ["handover-upgrade", "handover-rollback"] {
        let path = format!("{}/library/cloudscale/{name}.yaml", env!("CARGO_MANIFEST_DIR"));
        flawed(Flaw::default()).run(&Scenario::from_file(path).unwrap(), 0).assert_passed();
    }
}

#[test]
fn a_waived_check_fails_no_run_and_hides_no_other() {
    let unfired = "{fault: {request: DELETE /v1/floating-ips/*, effect: 503}}";
    let cut = "{keep: {service: web, port: 80}}, {delete: service/web}";
    let folder = story("cloudscale", &format!("steps: [{WEB}, {unfired}, {cut}, settle]"));
    assert!(lbsim(&folder, "run story.yaml", 1).contains("(seed 0): uninterrupted"));
    let printed = lbsim(&folder, "run story.yaml --waive uninterrupted --within 5m", 1);
    assert!(printed.contains("(seed 0): fault-fired"), "{printed}");
    assert!(printed.contains("-v --within 5m --waive uninterrupted\n"), "{printed}");

    let args =
        "run story.yaml --waive uninterrupted,fault-fired --json --junit junit.xml --trace trace.jsonl";
    let printed = lbsim(&folder, args, 0);
    assert!(printed.contains("waived: fault-fired, uninterrupted"), "{printed}");
    assert!(printed.contains("note: uninterrupted is waived, and did not hold"), "{printed}");
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    for report in [printed, read("trace.jsonl")] {
        let head: Value = serde_json::from_str(report.lines().next().unwrap()).unwrap();
        assert_eq!(head["waived"], json!(["fault-fired", "uninterrupted"]));
    }
    assert!(read("junit.xml").contains(r#"name="waived" value="fault-fired,uninterrupted""#));
}

#[test]
fn a_waived_leak_hides_nothing_else_about_its_service() {
    let twin = r#"{expect: {object: service/web, save: web}}, {cloud: {create: load-balancers, owner: web,
        with: {name: "k8s-service-${web.metadata.uid}", flavor: lb-standard, zone: rma1}}}"#;
    let listener = "{cloud: {update: listeners, with: {timeout_client_data_ms: 1}}}";
    let port = r#"{expect: {cloud: load-balancers, save: lb}},
        {cloud: {create: ports, with: {loadbalancer_id: "${lb.id}", name: ssh, number: 22}}}"#;
    let origin = "{cloud: {delete: origins}}";
    for (provider, mode, leak, drift) in
        [("cloudscale", "", twin, listener), ("equinix", "METAL_LB: 'emlb:///da'", port, origin)]
    {
        let outage = "{fault: {effect: 503, times: always}}";
        let steps = format!("{WEB}, settle, {outage}, {leak}, {drift}, {{settle: {{within: 3m}}}}");
        let folder = story(provider, &format!("controller: {{env: {{{mode}}}}}, steps: [{steps}]"));
        assert!(lbsim(&folder, "run story.yaml", 1).contains("(seed 0): no-leak"));
        assert!(lbsim(&folder, "run story.yaml --waive no-leak", 1).contains("(seed 0): served"));
    }
}

#[test]
fn checks_of_every_kind_can_be_waived() {
    let invalid =
        "{service: {name: bad, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-ip-mode: x}}}";
    let folder =
        story("cloudscale", &format!("controller: {{args: [--no-such-flag]}}, steps: [{WEB}, {invalid}]"));
    let mut flags = "run story.yaml --within 20s".to_owned();
    for check in ["no-crash", "served", "explained", "settles"] {
        assert!(lbsim(&folder, &flags, 1).contains(&format!("(seed 0): {check}")), "{flags}");
        flags += &format!(" --waive {check}");
    }
    assert_eq!(lbsim(&folder, &flags, 0).matches("is waived, and did not hold").count(), 4);
}

#[test]
fn the_windows_decide_how_long_a_run_watches() {
    let printed = lbsim(
        &story("cloudscale", "steps: [heal]"),
        "run story.yaml --settle-window 100s --quiet-window 1000s",
        0,
    );
    assert!(printed.contains("requests, 1100s)"), "{printed}");
}

#[test]
fn a_scenario_that_could_send_a_binary_elsewhere_is_refused() {
    let config = |url: &str| {
        format!("steps: [{{patch: {{object: loadbalancerconfig/edge, merge: {{spec: {url}}}}}}}]")
    };
    let cases = [
        (
            "paperlb",
            config("{httpUpdaterURL: 'http://updater.invalid/api/v1/lb'}"),
            "the updater at http://updater.invalid",
        ),
        (
            "paperlb",
            config("{httpUpdater: {url: '${cloud.url}@updater.invalid/'}}"),
            "the updater at ${cloud.url}@",
        ),
        (
            "equinix",
            "controller: {env: {METAL_EIP_TAG: api}}, steps: [settle]".into(),
            "which it would probe",
        ),
        (
            "cloudscale",
            "controller: {args: ['--hook=https://hook.invalid']}, steps: [settle]".into(),
            "--hook=",
        ),
        ("cloudscale", "requires: [lbsim-controller], steps: [settle]".into(), "only lbsim-controller"),
    ];
    for (provider, rest, reason) in cases {
        for command in ["run", "sweep"] {
            let printed =
                lbsim(&story(provider, &rest), &format!("{command} story.yaml --controller false"), 2);
            assert!(printed.contains(reason) && printed.contains("nothing was run"), "{printed}");
        }
    }
}

#[test]
fn a_command_that_cannot_run_is_bad_usage() {
    let folder = story("cloudscale", "steps: [settle]");
    let cases = [
        ("--controller no-such-program", "cannot find `no-such-program` on PATH"),
        ("--nodeport-controller ./absent", "cannot run ./absent: No such file"),
        ("--controller ./story.yaml", "not an executable file"),
        ("--controller 'sh", "never closed"),
        ("--controller=", "is empty"),
        ("--controller LEVEL=debug", "start the command with `env`"),
        ("--controller false --cluster sim", "cannot run in simulated time"),
        ("--waive quite", "did you mean `quiet`"),
        ("--waive step", "cannot be waived"),
    ];
    for (flags, saying) in cases {
        let printed = lbsim(&folder, &format!("run story.yaml {flags}"), 2);
        assert!(printed.contains(saying), "{flags}: {printed}");
    }
}
