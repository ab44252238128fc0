//! Turns a YAML tree into a scenario, and refuses whatever is known to be wrong before it runs.

mod expect;
mod fault;
mod fields;
mod known_failures;
mod nodes;
mod scenario;
mod step;

use std::collections::BTreeSet;

pub use known_failures::known_failures;
pub use scenario::scenario;

use super::Provider;
use super::load::Files;
use super::vocabulary::ProviderVocabulary;
use super::yaml::Node;

/// What the steps read so far have declared, for later ones to refer to.
struct Reader<'a> {
    files: &'a dyn Files,
    provider: Provider,
    known: &'a ProviderVocabulary,
    has_nodeport: bool,
    nodes: BTreeSet<String>,
    /// Where pods are placed. Such a node may also join later.
    hosts: Vec<Node>,
    saved: BTreeSet<String>,
    marks: BTreeSet<String>,
    snapshots: BTreeSet<String>,
    applied_values: usize,
}
