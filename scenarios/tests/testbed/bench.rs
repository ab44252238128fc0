//! `lbsim bench` in simulation, where request counts are exact and so can be guarded.

use serde_json::Value;
use tempfile::tempdir;

use crate::authoring::lbsim;
use crate::explore::json;

fn phases(args: &str) -> Vec<Value> {
    let report = json(&tempdir().unwrap(), &format!("bench {args}"), 0);
    report["controllers"][0]["phases"].as_array().unwrap().clone()
}

fn count(phase: &Value, key: &str) -> u64 {
    phase[key].as_u64().unwrap()
}

#[test]
fn cloudscale_makes_the_fewest_possible_writes_and_shares_its_reads() {
    let [serve, idle, restart, node, nodes] = &phases("--services 20")[..] else { panic!() };

    // A load balancer, and for each of two ports a pool, ten members, a monitor and a listener.
    assert_eq!(count(serve, "provider_writes"), 20 * 27);
    assert!(count(serve, "provider_reads") <= 15, "{serve}");
    assert!((5.5..7.0).contains(&serve["seconds"].as_f64().unwrap()), "{serve}");
    assert_eq!([idle, restart].map(|phase| count(phase, "provider_writes")), [0, 0]);
    // The members of each pool, and what is shared.
    assert!(count(restart, "provider_reads") <= 20 * 2 + 10, "{restart}");
    assert_eq!([node, nodes].map(|phase| count(phase, "provider_writes")), [20 * 2, 20 * 2 * 20]);
    // The server of each new Node is confirmed by its id. Nothing is read for a Service.
    assert!(
        count(node, "provider_reads") <= 1 + 4 && count(nodes, "provider_reads") <= 20 + 4,
        "{node} {nodes}"
    );
    // A second pass over the Services would write each of them another Event.
    assert!(count(nodes, "kubernetes_requests") <= count(node, "kubernetes_requests") + 20 * 3, "{nodes}");
    assert!([serve, node, nodes].iter().all(|phase| phase["overlapping_writes"] == 0));
}

#[test]
fn requests_grow_no_faster_than_the_number_of_services() {
    for workload in [
        "--provider cloudscale",
        "--provider paperlb",
        "--nodeport",
        "--provider equinix --env METAL_LOAD_BALANCER=emlb:///da",
        "--provider equinix --env METAL_LOAD_BALANCER=metallb:///?crdConfiguration=true",
    ] {
        let requests = |services: usize| -> u64 {
            let phases = phases(&format!("{workload} --services {services} --nodes 2 --only restart"));
            let keys = ["provider_reads", "provider_writes", "kubernetes_requests"];
            phases.iter().flat_map(|phase| keys.map(|key| count(phase, key))).sum()
        };
        let (few, many) = (requests(10), requests(100));
        assert!(few > 0 && many <= 11 * few, "{workload}: {few}, then {many}");
    }
}

#[test]
fn a_workload_that_is_not_served_gives_no_figures() {
    let printed = lbsim(&tempdir().unwrap(), "bench --services 1 --provisioning 1m --within 30s", 1);
    assert!(printed.contains("FAIL") && !printed.contains("serve  "), "{printed}");
}

#[test]
fn what_cannot_be_measured_is_refused() {
    for (args, why) in [
        ("--services 1385", "node ports"),
        ("--jobs 2", "drop --jobs"),
        ("--quiet-window 1s", "drop --quiet-window"),
    ] {
        assert!(lbsim(&tempdir().unwrap(), &format!("bench {args}"), 2).contains(why), "{args}");
    }
}
