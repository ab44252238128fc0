//! The example controller with both of its mistakes.

#[path = "../../examples/two-mistakes/cloud.rs"]
mod cloud;
#[path = "../../examples/two-mistakes/controller.rs"]
mod controller;

use std::sync::Arc;
use std::time::Duration;

use controller::Mistake;
use futures::FutureExt;

use crate::format::Provider;
use crate::launcher::Subject;

pub const PROVIDER: Provider = Provider::Cloudscale;
/// It leaves Nodes alone, which the checks have to be told.
pub const ARGUMENT: &str = "--controllers=service";
/// The request whose failure it misreads.
pub const WEAK_SPOT: &str = "GET /v1/load-balancers";

/// An audience would not wait for the example's own.
const PAUSE: Duration = Duration::from_secs(1);

pub fn subject() -> Subject {
    let mistakes = &[Mistake::TrustsAnnotation, Mistake::ErrorMeansAbsent];
    Subject::Custom(Arc::new(|context| controller::run(context, mistakes, PAUSE).boxed()))
}
