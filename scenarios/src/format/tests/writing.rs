use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use super::*;
use crate::providers;

/// Every key of the format, exactly as it is written back.
pub const EVERYTHING: &str = r#"description: "Everything: once."
tags: [a, "1"]
provider: cloudscale
requires: [sim, lbsim-controller]
expect-failure: no-leak
controller: {args: ["--v=3"], env: {A: "1"}, replicas: 2}
cloud:
  provisioning: 1m30s
  delete-lag: 500ms
  child-changing: 0s
  latency: 1ms
  address-quota: 2
  bgp-under-review: true
  max-prefix: 3
  metallb-backend: frr-0.15
  speakers-only: true
kubernetes: "1.30"
nodes:
  - a
  - {name: b, labels: {k: v}, taints: [{key: k, value: v, effect: NoSchedule}], zone: lpg1, control-plane: true}
  - {name: c, server: false, provider-id: other://1}
steps:
  - service: {name: shop/web, ports: [80, 53/udp], annotations: {k: '["a"]'}, spec: {type: NodePort}, pods: []}
  - apply: {apiVersion: v1, data: {k: "$${kept}"}, kind: ConfigMap, metadata: {name: a}}
  - patch: {object: service/shop/web, merge: {spec: {type: null}}}
  - delete: node/a
  - node: {add: {name: d, private-networks: 0}}
  - node: {not-ready: d}
  - cloud: {create: pools, with: {name: a}, owner: web, save: pool}
  - cloud: {update: pools, matches: {uuid: "${pool.uuid}"}, with: {name: b}}
  - cloud: {delete: pools, optional: true}
  - cloud: {update: pools, with: {}, optional: true, save: perhaps}
  - controller: kill-leader
  - fault: {effect: 503}
  - fault: {request: POST /v1/load-balancers, effect: late, by: 5s, skip: 1, times: 2, chance: 0.25}
  - fault: {api: kubernetes, request: WRITE /api/**, effect: crash-after, optional: true}
  - fault: {api: kubernetes, watch: services, effect: lag, by: 1s, times: always}
  - heal
  - wait: 1h
  - settle
  - settle: {within: 1m}
  - mark: here
  - expect: {object: service/web, matches: {a: {$not: 1}}, save: web, within: 1s, for: 2s}
  - expect: {object: service/web, absent: true}
  - expect: {cloud: pools, count: 0}
  - expect: {event: service/web, type: Warning, reason: R, message: two words}
  - expect: {requests: GET /apis/**, api: kubernetes, since: here, at-most: 3}
  - expect: {log: text}
  - connect: {service: web, port: 53/udp, from: 2001:db8::1, to: "${pool.ip}", reaches: [a, b], for: 1s}
  - keep: {service: web, port: 80}
  - release
"#;

#[test]
fn a_tidy_file_is_written_back_unchanged() {
    assert_eq!(read(EVERYTHING).unwrap().scenario.to_yaml(), EVERYTHING);
}

#[test]
fn defaults_are_left_out() {
    let verbose =
        "version: 1\nnodes: [node-1, node-2, node-3]\nkubernetes: 1.34\ncontroller: {replicas: 1}\n";
    let steps = with_steps(&["fault: {api: cloud, process: controller, effect: hang, skip: 0, times: 1}"]);
    let scenario = read(format!("{verbose}{steps}")).unwrap().scenario;
    assert_eq!(scenario.to_yaml(), "provider: cloudscale\nsteps:\n  - fault: {effect: hang}\n");
    assert_eq!(scenario.steps[0].to_string(), "fault: {effect: hang}");
}

fn any_json() -> impl Strategy<Value = Value> {
    let awkward =
        ["", "no", "~", "1e3", "0x1f", "1_000", "<<", "- a", "a: b", "a #b", "a:", "${", "$${x}", "---"];
    let text = prop_oneof![
        prop::sample::select(awkward.to_vec()).prop_map(String::from),
        prop::collection::vec(any::<char>(), 0..20).prop_map(String::from_iter),
        "[ -~]{0,12}",
        "[a1 :.$*-]{0,6}",
    ];
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        text.clone().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 60, 6, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((text.clone(), inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

#[test]
fn any_applied_value_survives_writing_reading_and_interpolation() {
    let config =
        Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&any_json(), |value| {
        let objects =
            vec![json!({"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}, "value": value})];
        let scenario = Scenario::new(ProviderName("cloudscale"), vec![Step::apply_verbatim(objects.clone())]);
        let again = read(scenario.to_yaml()).unwrap().scenario;
        prop_assert_eq!(again.steps[0].interpolated(&Variables::default()), Ok(Step::Apply(objects)));
        prop_assert_eq!(again, scenario);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn the_schema_describes_steps_and_this_builds_names() {
    let schema = json_schema(providers::vocabulary());
    assert_eq!(schema["required"], json!(["provider", "steps"]));
    let steps = schema["properties"]["steps"]["items"]["oneOf"].as_array().unwrap();
    let step = |name| steps.iter().find_map(|step| step["properties"].get(name)).unwrap();
    assert_eq!(step("connect")["required"], json!(["service", "port", "reaches"]));
    matches(&json!(["subnets"]), &step("cloud")["anyOf"][0]["properties"]["create"]["enum"]).unwrap();
    matches(&json!(["restart"]), &step("nodeport")["enum"]).unwrap();
    assert_eq!(schema["properties"]["cloud"]["properties"]["speakers-only"]["type"], "boolean");
}
