//! Maps with fixed keys.

use crate::format::error::{Problem, Result, suggest};
use crate::format::grammar::Keys;
use crate::format::yaml::{Entry, Node};

/// A map whose keys are all known. A key with no value counts as absent.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub node: &'a Node,
    what: &'a str,
    keys: Keys,
}

impl<'a> Fields<'a> {
    pub fn new(node: &'a Node, what: &'a str, keys: Keys) -> Result<Self> {
        Self::with_extras(node, what, keys, |_| false)
    }

    pub fn with_extras(
        node: &'a Node,
        what: &'a str,
        keys: Keys,
        is_extra: fn(&str) -> bool,
    ) -> Result<Self> {
        let is_known = |name: &str| keys.iter().any(|key| key.name == name) || is_extra(name);
        match node.entries()?.iter().find(|entry| !is_known(&entry.name)) {
            Some(entry) => Err(unknown_key(entry, what, &names(keys))),
            None => Ok(Self { node, what, keys }),
        }
    }

    /// Picks the variant whose first key the map has, and returns that key too.
    pub fn variant(node: &'a Node, what: &'a str, variants: &[Keys]) -> Result<(&'static str, Self)> {
        let entries = node.entries()?;
        if let Some(keys) = variants.iter().find(|keys| node.get(keys[0].name).is_some()) {
            return Ok((keys[0].name, Self::new(node, what, keys)?));
        }
        let leading: Vec<_> = variants.iter().map(|keys| keys[0].name).collect();
        let is_known = |name: &str| variants.iter().any(|keys| names(keys).contains(&name));
        Err(match entries.iter().find(|entry| !is_known(&entry.name)) {
            Some(entry) => unknown_key(entry, what, &leading),
            None => node.problem(format!("{what} lacks its subject")).help(suggest("", &leading)),
        })
    }

    pub fn get(&self, name: &str) -> Option<&'a Node> {
        self.node.get(name)
    }

    pub fn need(&self, name: &str) -> Result<&'a Node> {
        self.get(name).ok_or_else(|| {
            let doc = self.keys.iter().find(|key| key.name == name).map_or("", |key| key.doc);
            self.node.problem(format!("{} needs `{name}`", self.what)).help(format!("add `{name}`. {doc}"))
        })
    }

    pub fn read<T>(&self, name: &str, read: impl FnOnce(&'a Node) -> Result<T>) -> Result<Option<T>> {
        self.get(name).map(read).transpose()
    }

    /// For a key whose absence means "everything" or "off", which a body that went missing must not bring about.
    pub fn refuse_empty(&self, name: &str, example: &str) -> Result<()> {
        match self.node.entries()?.iter().find(|entry| &*entry.name == name && entry.value.is_null()) {
            Some(entry) => Err(Problem::new(entry.key, format!("`{name}` has no value"))
                .help(format!("write `{name}: {example}`, or remove it"))),
            None => Ok(()),
        }
    }

    pub fn or_default<T: Default>(&self, name: &str, read: impl FnOnce(&'a Node) -> Result<T>) -> Result<T> {
        Ok(self.read(name, read)?.unwrap_or_default())
    }

    pub fn forbid(&self, name: &str, context: &str) -> Result<()> {
        match self.get(name) {
            Some(value) => Err(value
                .problem(format!("`{name}` cannot be used with {context}"))
                .help(format!("remove `{name}`"))),
            None => Ok(()),
        }
    }
}

pub fn names(keys: Keys) -> Vec<&'static str> {
    keys.iter().map(|key| key.name).collect()
}

fn unknown_key(entry: &Entry, what: &str, choices: &[&str]) -> Problem {
    let name = &entry.name;
    let help =
        if name.contains(':') { "put a space after the colon".to_owned() } else { suggest(name, choices) };
    Problem::new(entry.key, format!("unknown key `{}` in {what}", name.escape_debug())).help(help)
}
