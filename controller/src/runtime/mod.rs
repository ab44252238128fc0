//! The parts that programs are built from.

pub mod ccm;
pub mod flags;
pub mod leader;
pub mod metrics;
