use serde_json::json;

use super::*;
use crate::format::variables::VariableError;

fn filled(text: &str) -> Result<Step, VariableError> {
    let mut variables = Variables::default();
    variables.set("x", json!({"port": 80, "ips": ["192.0.2.1/32"], "keys": {"a.b/c": "id-1"}}));
    step(text).interpolated(&variables)
}

#[test]
fn variables_are_filled_in_wherever_a_step_holds_text() {
    for (template, expected) in [
        ("cloud: {delete: pools, matches: {a: '${x.port}'}}", "cloud: {delete: pools, matches: {a: 80}}"),
        ("cloud: {create: pools, with: {a: ['p${x.port}']}}", "cloud: {create: pools, with: {a: [p80]}}"),
        (
            "service: {name: a, ports: [1], annotations: {k: '${x.port}'}}",
            "service: {name: a, ports: [1], annotations: {k: '80'}}",
        ),
        ("keep: {service: a, port: 1, to: '${x.ips.0}'}", "keep: {service: a, port: 1, to: 192.0.2.1}"),
        ("expect: {log: '${x.ips.0.address}'}", "expect: {log: 192.0.2.1}"),
        ("delete: pod/${x.port}", "delete: pod/80"),
        ("expect: {object: 'pod/n${x.port}/a', absent: true}", "expect: {object: pod/n80/a, absent: true}"),
        (
            "node: {add: {name: a, taints: ['k=${x.port}:NoSchedule']}}",
            "node: {add: {name: a, taints: ['k=80:NoSchedule']}}",
        ),
        (
            "node: {add: {name: a, provider-id: '${x.keys.a.b/c}'}}",
            "node: {add: {name: a, provider-id: id-1}}",
        ),
        ("expect: {requests: 'GET /v1/servers/${x.port}'}", "expect: {requests: GET /v1/servers/80}"),
        ("expect: {requests: 'GET /v1/servers/${x.keys.a.b/c}'}", "expect: {requests: GET /v1/servers/id-1}"),
    ] {
        assert_eq!(filled(template), Ok(step(expected)));
    }
}

#[test]
fn a_missing_field_is_named_with_what_is_there() {
    let error = filled("expect: {log: '${x.prot}'}").unwrap_err();
    assert_eq!(error.to_string(), "`${x.prot}` has no value: there is no `prot`; did you mean `port`?");
}

#[test]
fn a_value_of_the_wrong_form_is_an_error() {
    let error = filled("keep: {service: a, port: 1, to: '${x.port}'}").unwrap_err();
    assert!(error.to_string().ends_with("`80` is not an IP address"), "{error}");
}
