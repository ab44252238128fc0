//! Lets `explore` find two classic mistakes in a small controller, and then shows that it passes without them.
//!
//! ```text
//! cargo run --example two-mistakes
//! ```

mod cloud;
mod controller;

use std::process::ExitCode;
use std::time::Duration;

use controller::Mistake;
use lbsim::{Exploration, Simulation, Topic};

fn main() -> ExitCode {
    // The controller knows nothing of annotations or of changing nodes.
    let exploration = Exploration::cloudscale().only([Topic::Faults]);
    let mut is_as_told = true;
    for (title, mistakes) in [
        ("It trusts its own annotation to find its load balancer", &[Mistake::TrustsAnnotation][..]),
        ("It reads an error as \"absent\"", &[Mistake::ErrorMeansAbsent]),
        ("It makes neither mistake", &[]),
    ] {
        println!("== {title} ==\n");
        let simulation =
            Simulation::of(move |context| controller::run(context, mistakes, Duration::from_secs(10)));
        let report = simulation.explore(&exploration, 0..100);
        println!("{report}\n");
        is_as_told &= report.passed() == mistakes.is_empty();
    }
    if is_as_told { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
