//! The programs, run as their users run them.
#![allow(clippy::unwrap_used)]

mod api_server;
mod control_plane;
mod demo;
mod fakecloud;
mod go_sdk;
mod kind;
mod kubectl;
mod kubernetes_fidelity;
mod layers;
mod nodeport;
mod other_controller;
mod packets;
mod pod_fidelity;
mod real_clusters;
mod real_metallb;
