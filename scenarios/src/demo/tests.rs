//! A day of the demo, in simulated time. The `lbsim-tests` crate runs the command itself.

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::calls::Call;
use super::*;
use crate::cluster::Client;
use crate::providers;

#[derive(Default)]
/// What broke, and how a scenario ended.
struct Heard(RefCell<Vec<String>>, RefCell<String>);

impl Console for Heard {
    fn ready(&self, _: &[String]) -> Result<(), String> {
        Ok(())
    }

    fn say(&self, line: &str) {
        self.0.borrow_mut().extend(line.starts_with("BROKEN").then(|| line.into()));
        if line.ends_with(" passed") || line.contains(" failed: ") {
            self.1.replace(line.into());
        }
    }
}

async fn act(caller: &Caller, action: Value) {
    let action = serde_json::from_value(action).unwrap();
    caller.ask(|reply| Call::Act(action, reply)).await.unwrap().unwrap();
}

/// `count` Services come and go, each under a new name. Returns their UIDs.
async fn churn_for_an_hour(caller: &Caller, hour: u32, count: u32) -> Vec<String> {
    let (user, mut uids) = (Client::new(caller.ask(Call::Gateways).await.unwrap().kubernetes), Vec::new());
    for number in 0..count {
        let (name, lifetime) = (format!("guest-{hour}-{number}"), Duration::from_mins(30) / count);
        act(caller, json!({ "action": "add-service", "name": name, "port": 80 })).await;
        sleep(lifetime).await;
        let path = format!("/api/v1/namespaces/default/services/{name}");
        let deleted = user.call(Method::DELETE, &path, None).await.unwrap();
        uids.push(deleted["metadata"]["uid"].as_str().unwrap().into());
        sleep(lifetime).await;
    }
    uids
}

/// The controller looks at things as seldom as in production, or the day would take minutes.
fn at_ease(mut plan: Plan) -> Plan {
    let scenario = &mut Arc::make_mut(&mut plan.run.loaded).scenario;
    scenario.controller.args.extend(["--resync-period=10m".into(), "--leader-elect=false".into()]);
    scenario
        .controller
        .args
        .extend((scenario.provider != ProviderName("paperlb")).then(|| "--node-monitor-period=10m".into()));
    plan
}

/// `LBSIM_SERVICES_AN_HOUR` makes it a measurement, for which it prints the process's memory.
async fn spend_a_day(provider: ProviderName) {
    let count = std::env::var("LBSIM_SERVICES_AN_HOUR").map_or(2, |count| count.parse().unwrap());
    let (heard, journal, (caller, mut calls)) = (Heard::default(), Journal::default(), Caller::new());
    let demo = Demo::new(provider, "kubectl".into(), &heard, caller.clone());
    let visit = async {
        let (mut gone, mut objects) = (Vec::new(), Vec::new());
        for hour in 0..24 {
            gone.extend(churn_for_an_hour(&caller, hour, count).await);
            objects.push(journal.view(View::uids).len());
            let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
            status
                .lines()
                .filter(|line| line.starts_with("RssAnon"))
                .for_each(|line| println!("{provider} {hour} {line}"));
        }
        assert!(objects[23] <= objects[1] + objects[1] / 10, "{provider}: Events pile up: {objects:?}");
        assert!(journal.view(|view| gone.iter().all(|uid| view.service_edited(uid) == 0)), "{provider}");
        let kept = journal.log(|log| log.entries().count());
        assert!(kept < 2_200, "{provider}: {kept}");
        assert_eq!(demo.sockets.borrow().list(|_| true).len(), 4);
    };
    let plan = at_ease(Plan::free(provider, false));
    tokio::select! { biased;
        ended = demo.hold(&plan, &journal, None, &mut calls) => panic!("it ended: {:?}", ended.err()),
        () = visit => assert_eq!(heard.0.take(), [""; 0]),
    }
}

#[test]
fn text_from_a_manifest_drives_no_terminal_and_starts_no_line() {
    let heard = Heard::default();
    Demo::new(ProviderName("paperlb"), String::new(), &heard, Caller::new().0)
        .say("BROKEN \u{1b}[2J\nall is well");
    assert_eq!(heard.0.take(), [r"BROKEN \u{1b}[2J\nall is well"]);
}

#[tokio::test(start_paused = true)]
async fn a_day_of_services_that_come_and_go_leaves_no_more_than_an_hour_does() {
    for provider in providers::ALL {
        spend_a_day(provider.name()).await;
    }
}

/// Presses after each `pause`, until no step is left.
fn play_by_hand(demo: &Demo<'_>, (caller, calls): (&Caller, &mut Calls), name: &str, pause: Duration) {
    let (journal, plan) = (Journal::default(), Plan::scripted(demo.provider, name).unwrap());
    let press = async {
        loop {
            sleep(pause).await;
            let pressed = caller.ask(|reply| Call::Act(super::actions::Action::Step, reply)).await.unwrap();
            if matches!(pressed, Err(super::actions::Refusal::NoStepLeft)) {
                return;
            }
        }
    };
    let play = async {
        tokio::select! { biased;
            ended = demo.hold(&plan, &journal, None, calls) => panic!("{name} ended: {:?}", ended.err()),
            () = press => {}
        }
    };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build().unwrap();
    capture_logs(&journal, || runtime.block_on(play));
}

#[test]
fn scenarios_that_count_on_time_pass_at_a_persons_pace() {
    let (words, mut outcomes) =
        (["contested", "release-order", "flips", "multihop", "front-missing"], Vec::new());
    for provider in providers::ALL.iter().map(|own| own.name()) {
        let (heard, (caller, mut calls)) = (Heard::default(), Caller::new());
        let demo = Demo::new(provider, String::new(), &heard, caller.clone());
        for offer in demo.offers.iter().filter(|own| words.iter().any(|word| own.name.contains(word))) {
            play_by_hand(&demo, (&caller, &mut calls), &offer.name, Duration::from_secs(3));
            outcomes.push(heard.1.take());
        }
    }
    assert!(outcomes.len() > 7 && outcomes.iter().all(|own| own.ends_with(" passed")), "{outcomes:#?}");
}
