//! Who owns which fields of one object.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use super::fields::{self, Path, Paths, Step};
use crate::kubernetes::rules::Part;
use crate::kubernetes::shape::Shape;

/// Nobody owns these, or anything else in `metadata` that the server sets.
const IDENTITY: [&str; 6] =
    ["name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp"];
/// The server fills these in after it has noted who set what.
const ALLOCATED: [&str; 6] =
    ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "nodePort", "healthCheckNodePort"];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Manager {
    Applier(String, Part),
    /// Everyone who writes in another way. They never meet a conflict, so nothing tells them apart.
    Updaters,
}

impl fmt::Display for Manager {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Applier(name, _) => write!(f, "{name:?}"),
            Self::Updaters => f.write_str("an earlier create, update or patch"),
        }
    }
}

#[derive(Clone, Default)]
pub struct Owners(BTreeMap<Manager, Paths>);

/// What a write does to the fields that it may write.
pub struct Difference {
    set: Paths,
    removed: Paths,
}

impl Difference {
    pub fn between(shape: &Shape, part: Part, before: &Value, after: &Value) -> Self {
        let (before, after) = (fields::flatten(shape, before), fields::flatten(shape, after));
        let set = after.iter().filter(|(path, value)| before.get(*path) != Some(value)).map(|(path, _)| path);
        let removed = before.keys().filter(|path| !after.contains_key(*path));
        Self { set: ownable(set, part), removed: ownable(removed, part) }
    }
}

pub fn ownable<'a>(paths: impl Iterator<Item = &'a Path>, part: Part) -> Paths {
    let other_part = if part == Part::Main { "status" } else { "spec" };
    let is_ownable = |path: &&Path| match &path[..] {
        [Step::Field(top), Step::Field(name)] if top == "metadata" => !IDENTITY.contains(&name.as_str()),
        [Step::Field(top), ..] => !["apiVersion", "kind", other_part].contains(&top.as_str()),
        _ => false,
    };
    paths.filter(is_ownable).cloned().collect()
}

impl Owners {
    /// Ownership is tracked from the first apply on. What is there by then belongs to those who wrote it.
    pub fn before_first_apply(shape: &Shape, object: &Value) -> Self {
        let is_allocated =
            |path: &Path| matches!(path.last(), Some(Step::Field(name)) if ALLOCATED.contains(&&**name));
        let written = fields::flatten(shape, object).into_keys().filter(|path| !is_allocated(path));
        Self([(Manager::Updaters, written.collect())].into())
    }

    /// Notes what a manager now applies, and returns what it gave up and nobody else holds.
    pub fn claim(&mut self, manager: &Manager, applied: Paths) -> Paths {
        let before = self.0.insert(manager.clone(), applied).unwrap_or_default();
        let held = with_parents(self.0.values().flatten());
        with_parents(before.iter()).difference(&held).cloned().collect()
    }

    pub fn conflicts(&self, manager: &Manager, difference: &Difference) -> Vec<(String, String)> {
        let others = self.0.iter().filter(|(other, _)| *other != manager);
        others
            .flat_map(|(other, owned)| {
                owned.intersection(&difference.set).map(|path| (fields::show(path), other.to_string()))
            })
            .collect()
    }

    /// A field that is changed or removed is no longer anybody else's.
    pub fn note(&mut self, manager: &Manager, Difference { set, removed }: Difference) {
        for (other, owned) in &mut self.0 {
            owned.retain(|path| !removed.contains(path) && (other == manager || !set.contains(path)));
        }
        if *manager == Manager::Updaters {
            self.0.entry(Manager::Updaters).or_default().extend(set);
        }
    }
}

/// Owning a field holds on to the structs above it, but not to the list item that it is in.
fn with_parents<'a>(paths: impl Iterator<Item = &'a Path>) -> Paths {
    let lineage = |path: &'a Path| {
        let parents = (1..path.len()).map(|length| &path[..length]);
        parents.filter(|parent| matches!(parent, [.., Step::Field(_)])).chain([&path[..]])
    };
    // `metadata` always has a name to hold.
    paths.flat_map(lineage).filter(|path| *path != [Step::Field("metadata".into())]).map(Vec::from).collect()
}
