//! What all fakes have in common: time, the face that they show a testbed, and the nodes behind them.

pub mod clock;
pub mod cloud;
pub mod document;
pub(crate) mod later;
pub mod layout;
pub mod names;
pub mod network;
pub(crate) mod protobuf;
pub(crate) mod random;
pub mod rest;
pub(crate) mod table;
pub(crate) mod timeline;
