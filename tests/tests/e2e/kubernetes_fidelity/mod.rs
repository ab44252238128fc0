//! The in-memory API server against the real one: the same requests must get the same answers.
//!
//! `LBSIM_FIDELITY_SEED` and `LBSIM_FIDELITY_CASES` choose other and more generated sequences.

mod apply;
mod canonical;
mod edits;
mod script;
mod sequence;
mod slices;

use std::cell::Cell;

use lbsim_fakecloud::real::control_plane::{ControlPlane, Options};
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};
use tokio::runtime::Runtime;

use self::sequence::Request;
use crate::api_server::Server;

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |value| value.parse().expect("the setting is a number"))
}

/// Runs generated sequences, each on a fresh fake and in a fresh namespace of the real server.
fn compare_generated(fake_version: &str, max_shrink_iters: u32) -> Result<(), TestError<Vec<Request>>> {
    let runtime = Runtime::new().expect("a runtime");
    let plane =
        runtime.block_on(ControlPlane::start(Options::default())).unwrap_or_else(|error| panic!("{error}"));
    let real = runtime.block_on(Server::real(&plane));
    let config = Config {
        cases: setting("LBSIM_FIDELITY_CASES", 30),
        rng_seed: RngSeed::Fixed(setting("LBSIM_FIDELITY_SEED", 1).into()),
        max_shrink_iters,
        failure_persistence: None,
        ..Config::default()
    };
    let case = Cell::new(0);
    TestRunner::new(config).run(&sequence::requests(), |requests| {
        let namespace = format!("case-{}", case.replace(case.get() + 1));
        runtime.block_on(async {
            let fake = Server::fake(fake_version).await;
            let expected = sequence::run(&real, &namespace, &requests).await;
            let found = sequence::run(&fake, &namespace, &requests).await;

            canonical::differences(&expected, &found)
                .into_iter()
                .next()
                .map(TestCaseError::fail)
                .map_or(Ok(()), Err)
        })
    })
}

#[test]
#[ignore = "needs etcd, kube-apiserver and kube-controller-manager"]
fn generated_requests_get_the_same_answers() {
    match compare_generated("1.34", 150) {
        Ok(()) => {}
        Err(TestError::Fail(difference, requests)) => {
            let requests: Vec<_> = requests.iter().map(Request::to_string).collect();
            panic!("{difference}\n\nin this sequence:\n{}", requests.join("\n"));
        }
        Err(error) => panic!("{error}"),
    }
}

#[test]
#[ignore = "needs etcd, kube-apiserver and kube-controller-manager"]
fn a_fake_of_an_older_version_is_told_apart() {
    let Err(TestError::Fail(difference, _)) = compare_generated("1.29", 0) else {
        panic!("the comparison missed that the fake drops ipMode");
    };
    assert!(difference.message().contains("ipMode"), "{difference}");
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kube-controller-manager"]
async fn scripted_requests_get_the_same_answers() {
    let mut plane = ControlPlane::start(Options::default()).await.unwrap_or_else(|error| panic!("{error}"));
    let real = Server::real(&plane).await;
    plane.start_controller_manager().await.unwrap_or_else(|error| panic!("{error}"));

    let expected = script::run(&real).await;
    let found = script::run(&Server::fake("1.34").await).await;

    let differences = canonical::differences(&expected, &found);
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kube-controller-manager"]
async fn server_side_apply_gets_the_same_answers() {
    let plane = ControlPlane::start(Options::default()).await.unwrap_or_else(|error| panic!("{error}"));
    let (real, fake) = (Server::real(&plane).await, Server::fake("1.34").await);
    let cases = apply::cases(setting("LBSIM_FIDELITY_SEED", 1).into(), setting("LBSIM_FIDELITY_CASES", 30));

    let mut differences = Vec::new();
    for (number, case) in cases.iter().enumerate() {
        let name = format!("case-{number}");
        let (expected, found) = (apply::run(&real, &name, case).await, apply::run(&fake, &name, case).await);
        // What follows the first difference only repeats it.
        differences.extend(canonical::differences(&expected, &found).into_iter().next());
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}
