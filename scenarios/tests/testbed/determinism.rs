//! A seed is a run.

use std::collections::BTreeSet;

use lbsim::{Scenario, Simulation};
use serde_json::Value;

/// Much happens at once, and a fixed latency makes the cloud's replies tie.
const STORM: &str = "
provider: cloudscale
controller: {replicas: 2}
cloud: {latency: 10ms}
steps:
  - fault: {effect: 503, chance: 0.05, times: always}
  - fault: {request: WRITE /**, effect: lose-reply, chance: 0.05, times: always}
  - fault: {request: WRITE /**, effect: crash-after, chance: 0.05}
  - fault: {api: kubernetes, request: PATCH /**, effect: 409, chance: 0.1, times: always}
  - service: {name: a, ports: [80, 443]}
  - service: {name: b, ports: [80], spec: {externalTrafficPolicy: Local}}
  - service: {name: c, ports: [53/udp]}
  - service: {name: d, ports: [80]}
  - wait: 22s
  - fault: {api: kubernetes, watch: services, effect: expire, optional: true}
  - fault: {api: kubernetes, watch: nodes, effect: drop, optional: true}
  - node: {add: node-4}
  - node: {remove: node-1}
  - delete: service/d
  - wait: 30s
";

/// When each request was sent, without the ids and addresses, which differ between seeds in any case.
fn schedule(trace: &str) -> Vec<(u64, String)> {
    let requests = trace.lines().filter(|line| line.contains(r#""type":"request""#));
    let requests = requests.map(|line| serde_json::from_str::<Value>(line).unwrap());
    requests
        .map(|request| (request["ms"].as_u64().unwrap(), format!("{} {}", request["api"], request["method"])))
        .collect()
}

#[test]
fn a_seed_replays_byte_for_byte_and_other_seeds_give_other_schedules() {
    const SEEDS: usize = 40;
    let scenario = Scenario::from_yaml(STORM).unwrap();
    let play = |seed| {
        let outcome = Simulation::new().run(&scenario, seed as u64);
        outcome.assert_passed();
        outcome.trace()
    };
    let (forwards, backwards): (Vec<String>, Vec<String>) = std::thread::scope(|scope| {
        let backwards = scope.spawn(|| (0..SEEDS).rev().map(play).collect());
        ((0..SEEDS).map(play).collect(), backwards.join().unwrap())
    });

    for (seed, (first, second)) in forwards.iter().zip(backwards.iter().rev()).enumerate() {
        let difference = first.lines().zip(second.lines()).find(|(a, b)| a != b);
        assert!(first == second, "seed {seed} diverged: {difference:#?}");
    }
    let schedules: BTreeSet<_> = forwards.iter().map(|trace| schedule(trace)).collect();
    assert_eq!(schedules.len(), SEEDS);
    for schedule in schedules {
        let ties = schedule.windows(2).filter(|pair| pair[0].0 == pair[1].0).count();
        assert!(ties >= 20, "only {ties} requests left at the same instant as another");
    }
}
