//! Every server that the controller talks to: fake clouds, an in-memory Kubernetes API, and a fault layer.
//!
//! **This library is internal** and may change in any release. The stable interface is the `lbsim` crate.
#![doc(hidden)]

pub mod admin;
pub mod clock;
pub mod cloud;
pub mod cloudscale;
pub mod control_plane;
pub mod equinix;
pub mod faults;
pub mod front_door;
pub mod kubernetes;
mod later;
pub mod layout;
pub mod network;
pub mod packets;
pub mod paperlb;
pub mod process;
mod random;
mod rest;
mod table;
mod timeline;
