//! Helpers for the end-to-end and conformance tests. They panic on failure, as a test would.

mod binaries;
mod demo;
mod fakecloud;
mod http;

pub use binaries::{controller, lbsim};
pub use demo::{Demo, eventually};
pub use fakecloud::FakeCloud;
pub use http::{Reply, exchange};
