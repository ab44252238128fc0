//! One folder for each program. None of them imports another.

pub mod cloudscale;
pub mod equinix;
pub mod nodeport;
pub mod paperlb;
