//! The Equinix fake, through its router. `tests/go` drives the Metal API with an official SDK.

mod announcing;
mod control_plane;
mod lbaas;
mod metal;
mod metallb;
mod project;
