//! Real programs as child processes, for what a fake must be compared with.

pub mod control_plane;
pub mod packets;
pub mod process;
