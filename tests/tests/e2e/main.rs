//! The programs, run as their users run them.
#![allow(clippy::unwrap_used)]

mod fakecloud;
mod go_sdk;
