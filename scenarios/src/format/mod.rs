//! Scenario files: the typed model, and how it is read, written and matched.

mod model;

pub use model::*;
