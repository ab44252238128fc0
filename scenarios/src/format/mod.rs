//! Scenario files and manifests: how they are read, written and matched.
//!
//! ```text
//! bytes -> text -> yaml::Node (values with places) -> syntax -> read (checked) -> model -> write -> syntax -> text
//!                                                       '-> schema
//! ```

mod application;
mod error;
pub mod library;
mod load;
mod manifest;
mod matching;
mod read;
mod schema;
mod source;
mod syntax;
mod template;
#[cfg(test)]
mod tests;
mod variables;
mod write;
mod yaml;

pub use application::Application;
pub use error::Error;
pub use load::{
    Files, Input, NoFiles, files_in, load, load_any, load_cases, load_if_scenario, load_known_failures,
    load_manifests, parse,
};
pub use matching::matches;
pub use schema::json_schema;
pub use variables::Variables;
pub use yaml::read_keeping_text;
