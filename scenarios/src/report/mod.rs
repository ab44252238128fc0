//! What people and programs get to read about runs.

pub mod html;
mod junit;
mod known;
mod secrets;
mod summary;
mod text;
mod trace;

pub use known::KnownFailures;
pub use secrets::Secrets;
pub use summary::{Record, Status, Summary};
pub use text::{drill, explain, timeline, traffic};
pub use trace::{line as trace_line, trace};
