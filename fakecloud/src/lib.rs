//! Every server that the controller talks to: fake clouds, an in-memory Kubernetes API, and a fault layer.
//!
//! **This library is internal** and may change in any release. The stable interface is the `lbsim` crate.
#![doc(hidden)]

// In layers: each imports only from those above it.
pub mod model;

pub mod faults;

pub mod kubernetes;

pub mod providers;

pub mod proxy;

pub mod standalone;

pub mod real;
