//! The crate's public API. Whatever is here must keep working in every later release.

mod context;

pub use context::{Body, BoxError, Context, Transport};
