//! The example controller with both of its mistakes.

#[path = "../../../examples/two-mistakes/cloud.rs"]
mod cloud;
#[path = "../../../examples/two-mistakes/controller.rs"]
mod controller;

use std::sync::Arc;
use std::time::Duration;

use controller::Mistake;
use futures::FutureExt;

use crate::launcher::Subject;
use crate::providers::FaultyExample;

/// Nobody who watches the demo would wait for the example's own.
const PAUSE: Duration = Duration::from_secs(1);

pub fn example() -> FaultyExample {
    let mistakes = &[Mistake::TrustsAnnotation, Mistake::ErrorMeansAbsent];
    let subject = Subject::Custom(Arc::new(|context| controller::run(context, mistakes, PAUSE).boxed()));
    FaultyExample { subject, argument: "--controllers=service", weak_spot: "GET /v1/load-balancers" }
}
