//! The fake cloudscale API, through its router, on a paused clock.

mod addresses;
mod health;
mod lifecycle;
mod project;
mod protocol;
mod validation;
