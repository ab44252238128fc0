//! What an HTML report holds, and that text from manifests stays text. `tests/browser` opens the page itself.

use std::collections::BTreeMap;
use std::fs;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use miniz_oxide::inflate::decompress_to_vec_zlib;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::authoring::lbsim;

const HOSTILE: &str = include_str!("hostile.yaml");

const FAILS: &str = "
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - expect: {cloud: load-balancers, count: 2, within: 1s}
";

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

fn report(folder: &TempDir, args: &str, status: i32) -> Value {
    lbsim(folder, &format!("{args} --report report.html"), status);
    let html = read(folder, "report.html");
    let data = html.split_once("id=\"report\">").unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str(data).unwrap()
}

fn items(run: &Value) -> Vec<Value> {
    let packed = BASE64_STANDARD.decode(run["film"].as_str().unwrap()).unwrap();
    let mut film: Value = serde_json::from_slice(&decompress_to_vec_zlib(&packed).unwrap()).unwrap();
    serde_json::from_value(film["items"].take()).unwrap()
}

fn runs(report: &Value) -> Vec<String> {
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let runs = report["runs"].as_array().unwrap().iter();
    runs.map(|run| format!("{} {}", word(&run["scenario"]), word(&run["seed"]))).collect()
}

#[test]
fn failures_come_first_and_what_is_left_out_is_counted_for_any_number_of_jobs() {
    let folder = folder_with(&[("fails.yaml", FAILS)]);
    let [report, again] =
        [1, 3].map(|jobs| report(&folder, &format!("run bare-cidr fails.yaml --seeds 5 --jobs {jobs}"), 1));
    assert!(report == again);
    assert_eq!(runs(&report), ["fails 0", "fails 1", "fails 2", "bare-cidr 0", "bare-cidr 1", "bare-cidr 2"]);
    assert_eq!(report["left_out"], json!({ "failed": 2, "known": 0, "passed": 2 }));
}

#[test]
fn a_search_shows_one_shrunk_run_for_each_cause() {
    let folder = folder_with(&[("fails.yaml", FAILS)]);
    let explored = report(&folder, "explore fails.yaml bare-cidr --runs 4", 1);
    let cause = &explored["runs"][0];
    assert_eq!((&cause["check"], &cause["count"]), (&json!("step"), &json!(1)));
    assert!(cause["message"].as_str().unwrap().contains("replay: lbsim run lbsim-failures/"));
    assert!(items(cause).iter().any(|item| item["type"] == "broke"));
    assert_eq!((&explored["passed"], &explored["left_out"]["failed"]), (&json!(5), &json!(0)));

    let swept = report(&folder, "sweep bare-cidr --shard 0/60", 0);
    assert!(runs(&swept)[1].starts_with("bare-cidr, step "), "{:?}", runs(&swept));
}

#[test]
fn each_provider_is_drawn_from_service_to_nodes() {
    let cases = [
        ("reference", "load balancer", "default/web", "node-2"),
        ("metal-crds", "Elastic IP", "shop/api", "node-2"),
        ("metal-kube-vip", "Elastic IP", "default/web", "edge-2"),
        ("metal-emlb", "load balancer", "default/web", "node-2"),
        ("paperlb-life-cycle", "backend", "shop/web", "node-2"),
    ];
    let report = report(&tempdir().unwrap(), &format!("run {}", cases.map(|(name, ..)| name).join(" ")), 0);
    for (index, (name, kind, service, node)) in cases.into_iter().enumerate() {
        let (mut fronts, mut was_drawn) = (BTreeMap::new(), false);
        for item in items(&report["runs"][index]) {
            let (key, front) = (item["key"].as_str().unwrap_or_default(), &item["value"]);
            if key.starts_with("front/") {
                fronts.insert(key.to_owned(), front.clone());
                was_drawn |= (&front["kind"], &front["services"]) == (&json!(kind), &json!([service]))
                    && front["listeners"][0]["targets"][1] == json!({ "node": node, "health": "up" });
            }
        }
        assert!(was_drawn, "{name}");
        assert!(fronts.values().all(|front| front["services"] != json!([])), "{name}: {fronts:?}");
    }
}

#[track_caller]
fn assert_harmless(text: &str) {
    let is_harmful = |character: &char| {
        character.is_control() && *character != '\n' || matches!(character, '\u{202e}' | '\u{ffff}')
    };
    assert_eq!(text.chars().find(is_harmful), None, "{text}");
    assert!(!text.lines().any(|line| line.starts_with("ok    forged")), "{text}");
}

#[test]
fn hostile_text_stays_text_in_the_terminal_the_junit_file_and_the_report() {
    let name = "<b>\u{1b}[2J&.yaml";
    let folder = folder_with(&[(name, HOSTILE)]);
    let printed = lbsim(&folder, &format!("run {name} -v --junit junit.xml"), 1);
    assert!(printed.contains("<img src=x") && printed.contains("\\u{1b}]0;x"), "{printed}");
    assert_harmless(&printed);

    let junit = read(&folder, "junit.xml");
    assert!(
        junit.contains("&lt;img src=x") && junit.contains("name=\"&lt;b&gt;\\u{1b}[2J&amp;\""),
        "{junit}"
    );
    assert_harmless(&junit);
    let tags = Vec::from_iter(junit.split('<').skip(1).map(|tag| tag.split([' ', '>']).next().unwrap()));
    let expected = "?xml testsuites testsuite testcase failure /failure /testcase /testsuite /testsuites";
    assert_eq!(tags.join(" "), expected);

    let report = report(&folder, &format!("run {name}"), 1);
    assert!(report["runs"][0]["description"].as_str().unwrap().starts_with("</script><img"));
    let html = read(&folder, "report.html");
    assert_eq!((html.matches("</script").count(), html.matches("<!--").count()), (2, 0));
    assert!(!json!(items(&report["runs"][0])).to_string().contains("c2VjcmV0"));
}

#[test]
fn hostile_text_stays_text_in_what_is_said_about_a_manifest_or_a_bad_file() {
    let service = |metadata: &str| {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {metadata}, spec: {{type: LoadBalancer, ports: [{{port: 80}}]}}}}"
        )
    };
    let text = r#""mark\e[2J\u202e\nok    forged""#;
    let annotated = |key| {
        service(&format!("{{name: web, annotations: {{k8s.cloudscale.ch/loadbalancer-{key}: {text}}}}}"))
    };
    let cases = [
        (annotated("name"), "run --provider cloudscale file.yaml", 0),
        (annotated("flavor"), "run --provider cloudscale file.yaml", 1),
        (service(&format!("{{name: {text}}}")), "run --provider cloudscale file.yaml -v", 2),
        (format!("provider: {text} # \u{202e}\nsteps: [settle]"), "validate file.yaml", 2),
    ];
    for (file, args, status) in cases {
        let printed = lbsim(&folder_with(&[("file.yaml", &file)]), args, status);
        assert!(printed.contains("mark"), "{printed}");
        assert_harmless(&printed);
    }
}
