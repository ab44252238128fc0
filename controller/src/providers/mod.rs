//! The registry. Each program is one folder, which imports no other.

pub mod cloudscale;
pub mod equinix;
mod nodeport;
pub mod paperlb;

use crate::runtime::program::Program;

pub(crate) const PROGRAMS: &[Program] =
    &[cloudscale::PROGRAM, equinix::PROGRAM, paperlb::PROGRAM, nodeport::PROGRAM];
