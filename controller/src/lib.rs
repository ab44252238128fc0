//! The lbsim Kubernetes LoadBalancer controller.
//!
//! **This library is internal.** It exists so that the `lbsim` testbed can run the production code, and may
//! change in any release. The stable interface is the `lbsim-controller` binary.
#![doc(hidden)]

mod cli;
mod host;
mod node;
mod program;
pub mod providers;
mod runtime;
mod service;

pub use cli::{main, provider_transport};
pub use host::{AnyCertificate, BoxError, Clock, Host, HttpService, Output};
pub use program::{Error, run};
pub use runtime::metrics::Metrics;
