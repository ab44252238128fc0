//! The fakes, through their public interfaces.
#![allow(clippy::unwrap_used)]

mod front_door;
