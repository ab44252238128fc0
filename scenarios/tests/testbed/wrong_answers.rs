//! Wrong tokens and restored clusters do what the steps say, and the checks catch a controller that falls for them.

use http::Method;
use lbsim::{Scenario, Simulation};
use serde_json::json;

use crate::wrong::{assert_caught, delete_first_balancer, sabotaged, send};

fn scenario(steps: &str) -> Scenario {
    Scenario::from_yaml(&format!("provider: cloudscale\nsteps: [{steps}]")).unwrap()
}

fn services(names: &[&str]) -> String {
    names.iter().map(|name| format!("{{service: {{name: {name}, ports: [80]}}}}, ")).collect()
}

#[test]
fn a_restore_takes_the_cluster_back_and_leaves_the_cloud() {
    let steps = format!(
        "{}settle, {{expect: {{object: service/old, save: old}}}}, {{snapshot: backup}}, \
         {}settle, {{controller: stop}}, {{restore: backup}}, \
         {{expect: {{object: service/new, absent: true, within: 1s}}}}, \
         {{expect: {{object: service/old, matches: {{metadata: {{uid: '${{old.metadata.uid}}'}}}}}}}}, \
         {{expect: {{cloud: load-balancers, count: 2, within: 1s}}}}",
        services(&["old"]),
        services(&["new"]),
    );
    Simulation::new().run(&scenario(&steps), 1).assert_passed();
}

#[test]
fn orphans_kept_catches_a_release_after_a_restore() {
    let steps = format!(
        "{{snapshot: backup}}, {}settle, {{restore: backup}}, {{wait: 2m}}",
        services(&["a", "b", "c"])
    );
    assert_caught("orphans-kept", "vanished together", &sabotaged(delete_first_balancer), &scenario(&steps));
}

#[test]
fn foreign_untouched_catches_a_write_in_another_project() {
    let reserves = sabotaged(|context| async move {
        assert_eq!(send(&context, Method::GET, "/v1/servers", json!(null)).await, json!([]));
        send(&context, Method::POST, "/v1/floating-ips", json!({ "ip_version": 4 })).await;
    });
    let steps = scenario("settle, {token: other-project}, {wait: 2m}");
    assert_caught("foreign-untouched", "none of the cluster's servers", &reserves, &steps);
}
