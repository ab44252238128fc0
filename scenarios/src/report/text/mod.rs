//! Runs in words, for a terminal.

pub mod drill;
mod failure;
mod timeline;
pub mod traffic;

pub use failure::explain;
pub use timeline::timeline;

fn seconds(at: std::time::Duration) -> String {
    format!("{:9.3}s", at.as_secs_f64())
}
