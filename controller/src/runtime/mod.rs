//! The parts that programs are built from.

pub mod backoff;
pub mod cache;
pub mod ccm;
pub mod cluster;
pub mod context;
pub mod deletes;
pub mod events;
pub mod flags;
pub mod gate;
pub mod host;
pub mod leader;
pub mod limit;
pub mod listing;
pub mod lock;
pub mod metrics;
pub mod moment;
pub mod names;
pub mod object;
pub mod program;
pub mod queue;
pub mod rest;
pub mod retry;
pub mod selector;
pub mod serving;
pub mod shared;
