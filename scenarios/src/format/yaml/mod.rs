//! YAML, and so JSON, as a tree that remembers where each value was written.

mod de;
mod emit;
mod node;
mod parse;
mod scalar;

pub use de::{Language, name_and_value};
pub use emit::{Out, Record};
pub use node::{Entry, Kind, Node, read_keeping_text};
pub use parse::{documents, documents_with_repeats, refuse_repeats};
