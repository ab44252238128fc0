//! `cloudscale --dry-run` prints the actions that the controller then takes, and writes nothing.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use lbsim::{Context, Scenario, Simulation};
use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::wrong::{Flaw, host, ours};

const PHASE: Duration = Duration::from_secs(100);

/// The controller runs for one phase. The Services change in the second, the dry run ends it, and the controller is
/// back after the third. `then` comes before any load balancer can have been provisioned. Returns what was printed.
fn run(then: &str) -> Vec<String> {
    let scenario = Scenario::from_yaml(&format!(
        "
provider: cloudscale
nodes: 2
steps:
  - service: {{name: edited, ports: [80, 81]}}
  - service: {{name: deleted, ports: [80]}}
  - service: {{name: forced, ports: [80]}}
  - wait: 110s
  - mark: stopped
  - service: {{name: edited, ports: [80, 443], spec: {{loadBalancerSourceRanges: [10.0.0.0/8]}}}}
  - delete: service/deleted
  - patch: {{object: service/forced, merge: {{metadata: {{finalizers: null}}}}}}
  - delete: service/forced
  - service: {{name: new, ports: [80]}}
  - wait: 180s
  - expect: {{requests: WRITE /**, since: stopped, count: 0}}
  - expect: {{requests: WRITE /**, api: kubernetes, since: stopped, count: 0}}
  - expect: {{cloud: load-balancers, matches: {{status: changing}}}}
  - wait: 10s
{then}"
    ));
    let printed = Arc::new(Mutex::new(Vec::new()));
    let output = printed.clone();
    let controller = Simulation::of(move |context: Context| {
        let (mut dry, output) = (host(&context, Flaw::default()), output.clone());
        dry.args.push("--dry-run".into());
        dry.output = Arc::new(move |line| output.lock().unwrap().push(line.to_owned()));
        async move {
            timeout(PHASE, ours(context.clone(), Flaw::default())).await.unwrap_err();
            sleep(PHASE).await;
            lbsim_controller::run("cloudscale", dry).await?;
            sleep(PHASE).await;
            ours(context, Flaw::default()).await
        }
    });
    controller.run(&scenario.unwrap(), 1).assert_passed();
    printed.lock().unwrap().clone()
}

#[test]
fn the_real_run_takes_the_printed_actions_and_no_others() {
    let printed = run("");
    let is_action = |line: &&str| {
        ["create ", "delete ", "set tags ", "set allowed_cidrs "].iter().any(|verb| line.starts_with(verb))
    };
    let actions: Vec<_> = printed.iter().map(|line| line.trim()).filter(is_action).collect();
    assert_eq!(actions.len(), 10, "{printed:#?}");
    // An orphan's mark is the time of its first sight.
    let texts = actions.iter().filter_map(|action| action.split("lbsim-orphaned").next());
    let logged: String =
        texts.map(|text| format!("  - expect: {}\n", json!({"log": text, "within": "1s"}))).collect();
    run(&format!("{logged}  - expect: {{requests: WRITE /**, since: stopped, count: 10}}"));
}
