//! The parts that programs are built from.

pub(crate) mod backoff;
pub(crate) mod cache;
pub mod ccm;
pub(crate) mod cluster;
pub(crate) mod context;
pub(crate) mod events;
pub mod flags;
pub(crate) mod gate;
pub mod leader;
pub(crate) mod lock;
pub mod metrics;
pub(crate) mod moment;
pub(crate) mod object;
pub(crate) mod queue;
pub(crate) mod rest;
pub(crate) mod selector;
pub(crate) mod shared;
