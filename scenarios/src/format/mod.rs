//! Scenario files: the typed model, and how it is read, written and matched.
//!
//! ```text
//! bytes -> source (text) -> yaml::Node (values with places) -> read (checked against grammar) -> model -> write
//! ```

pub mod duration;
mod error;
mod grammar;
mod limits;
mod load;
mod manifest;
mod matching;
mod model;
mod read;
mod schema;
mod source;
#[cfg(test)]
mod tests;
mod variables;
mod vocabulary;
mod write;
mod yaml;

pub use error::{Error, suggest};
pub use load::{
    Files, Input, Loaded, NoFiles, files_in, load, load_any, load_known_failures, load_manifests, parse,
};
pub use matching::matches;
pub use model::*;
pub use schema::json_schema;
pub use variables::Variables;
pub use vocabulary::Vocabulary;
pub use yaml::read_keeping_text;
