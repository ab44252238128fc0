//! Where a setting comes from: the environment, else the file.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde_json::{Map, Value};

use super::Error;

pub struct Source<'a> {
    env: &'a BTreeMap<String, String>,
    /// By lower-case key, since Go matches JSON keys in any case.
    file: BTreeMap<String, Value>,
    prefixes: &'a [&'a str],
}

/// A value that is set, and the variable or key that set it.
pub struct Setting {
    origin: String,
    pub text: String,
}

impl<'a> Source<'a> {
    pub fn new(
        env: &'a BTreeMap<String, String>,
        file: &str,
        prefixes: &'a [&'a str],
    ) -> Result<Self, Error> {
        // Only the position is quoted, because the file holds the API key.
        let unreadable = |error: serde_json::Error| Error::Syntax(error.line(), error.column());
        let file: Map<_, _> = match file.trim() {
            "" => Map::new(),
            _ => serde_json::from_str(file).map_err(unreadable)?,
        };
        let file = file.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect();
        Ok(Self { env, file, prefixes })
    }

    /// `variables` go without their prefix. The first that is set wins.
    pub fn get(&self, variables: &[&str], keys: &[&str]) -> Option<Setting> {
        let names = self
            .prefixes
            .iter()
            .flat_map(|prefix| variables.iter().map(move |name| format!("{prefix}{name}")));
        let from_env =
            names.filter_map(|origin| Some(Setting { text: self.env.get(&origin)?.trim().into(), origin }));
        let from_file = keys.iter().filter_map(|key| {
            let text = match self.file.get(&key.to_lowercase())? {
                Value::Null => return None,
                Value::String(text) => text.trim().into(),
                other => other.to_string(),
            };
            Some(Setting { origin: format!("{key} in the config file"), text })
        });
        from_env.chain(from_file).find(|setting| !setting.text.is_empty())
    }

    pub fn text(&self, variable: &str, key: &str) -> Option<String> {
        self.get(&[variable], &[key]).map(|setting| setting.text)
    }

    pub fn required(&self, variable: &'static str, key: &'static str) -> Result<String, Error> {
        self.text(variable, key).ok_or(Error::Missing { variable, key })
    }

    pub fn parsed<T: FromStr>(
        &self,
        variable: &str,
        key: &str,
        expected: &'static str,
    ) -> Result<Option<T>, Error> {
        let parse = |setting: Setting| setting.text.parse().map_err(|_| setting.invalid(expected));
        self.get(&[variable], &[key]).map(parse).transpose()
    }
}

impl Setting {
    pub fn invalid(&self, expected: &'static str) -> Error {
        Error::Invalid { origin: self.origin.clone(), value: self.text.clone(), expected }
    }

    /// For a value that may hold a secret.
    pub fn unusable(&self, expected: &'static str) -> Error {
        Error::Unusable { origin: self.origin.clone(), expected }
    }
}
