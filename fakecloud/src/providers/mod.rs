//! The registry. Each provider is one folder, which imports no other.

pub mod cloudscale;
pub mod equinix;
pub mod paperlb;

use crate::model::cloud::Fake;

/// The first is the default.
pub const ALL: &[Fake] = &[cloudscale::FAKE, equinix::FAKE, paperlb::FAKE];
