//! The lbsim Kubernetes LoadBalancer controller.
//!
//! **This library is internal.** It exists so that the `lbsim` testbed can run the production code, and may
//! change in any release. The stable interface is the `lbsim-controller` binary.
#![doc(hidden)]

pub mod cloudscale;
pub mod equinix;
mod host;
mod node;
mod nodeport;
pub mod paperlb;
mod process;
mod program;
mod runtime;
mod service;

pub use host::{AnyCertificate, BoxError, Clock, Host, HttpService, Output};
pub use process::{main, provider_transport};
pub use program::{Error, run};
pub use runtime::metrics::Metrics;
