//! From the syntax to a scenario. It refuses whatever is known to be wrong before a run.
//!
//! Each function takes what was read, and the node that it was read from, for the place of a problem.

mod expect;
mod fault;
mod scenario;
mod step;
mod steps;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use scenario::{known_failures, scenario};

use super::error::{Problem, Result};
use super::load::Files;
use super::syntax::{self, Text};
use super::template::Budget;
use super::yaml::{Language, Node};
use crate::model::{ProviderName, ProviderVocabulary, Step, Vocabulary};

/// What the steps read so far have declared, for later ones to refer to.
struct Reader<'a> {
    files: &'a dyn Files,
    language: &'a Language<'a>,
    vocabulary: &'a Vocabulary,
    provider: ProviderName,
    known: &'a ProviderVocabulary,
    has_companion: bool,
    nodes: BTreeSet<String>,
    /// Where pods are placed. Such a node may also join later.
    hosts: Vec<Node>,
    saved: BTreeSet<String>,
    marks: BTreeSet<String>,
    snapshots: BTreeSet<String>,
    budget: &'a Budget,
    /// That of the included file which is being read, from the scenario's own.
    folder: PathBuf,
    /// Each with the line on which it starts.
    steps: Vec<(Step, usize)>,
}

fn inner<T>(text: Option<Text<T>>) -> Option<T> {
    text.map(|text| text.0)
}

fn whole<const LEAST: usize, const MOST: usize>(number: syntax::Number<LEAST, MOST>) -> Option<usize> {
    number.map(|number| number.0.0)
}

/// For a key whose absence means "everything" or "off", which a body that went missing must not bring about.
fn refuse_empty(map: &Node, name: &str, example: &str) -> Result<()> {
    let empty = map.entries()?.iter().find(|entry| &*entry.name == name && entry.value.is_null());
    empty.map_or(Ok(()), |entry| {
        Err(Problem::new(entry.key, format!("`{name}` has no value"))
            .help(format!("write `{name}: {example}`, or remove it")))
    })
}

fn forbid(map: &Node, name: &str, context: &str) -> Result<()> {
    map.get(name).map_or(Ok(()), |value| {
        Err(value.problem(format!("`{name}` cannot be used with {context}")).help(format!("remove `{name}`")))
    })
}

/// The items under a key, if it has a list.
fn listed_at<'a>(map: &'a Node, name: &str) -> &'a [Node] {
    map.get(name).and_then(|list| list.items().ok()).unwrap_or_default()
}
