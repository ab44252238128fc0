//! The lbsim Kubernetes LoadBalancer controller.
//!
//! **This library is internal.** It exists so that the `lbsim` testbed can run the production code, and may
//! change in any release. The stable interface is the `lbsim-controller` binary.
#![doc(hidden)]

// In layers: each imports only from those above it.
mod runtime;

mod node;

mod service;

pub mod providers;

mod cli;

pub use cli::{main, program_at, provider_transport, run};
pub use runtime::host::{AnyCertificate, BoxError, Clock, Host, HttpService, Output};
pub use runtime::metrics::Metrics;
pub use runtime::program::Error;
