//! Helpers for the end-to-end and conformance tests. They panic on failure, as a test would.

mod binaries;
mod fakecloud;

pub use binaries::{controller, lbsim};
pub use fakecloud::{FakeCloud, Reply};
