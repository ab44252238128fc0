//! Drills: what happens to every cluster sooner or later, played on somebody's manifests to see what it costs them.

mod advice;
mod budgets;
mod findings;
mod play;

pub use budgets::{Allowed, Budgets};
pub use findings::{Findings, PortFinding};
pub use play::Play;

keywords! {
    Drill is "drill" { Rollout = "rollout", Drain = "drain", Crash = "crash" }
}
