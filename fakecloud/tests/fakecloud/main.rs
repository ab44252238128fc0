//! The fakes, through their public interfaces.
#![allow(clippy::unwrap_used)]

mod cloudscale;
mod equinix;
mod faults;
mod kubernetes;
mod paperlb;
mod proxy;
