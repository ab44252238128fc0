//! What a file may name, beyond the format's own words. The registry has it made.

use std::collections::BTreeMap;

use http::Method;

use super::ProviderName;

pub struct Vocabulary {
    pub checks: Vec<&'static str>,
    pub providers: BTreeMap<ProviderName, ProviderVocabulary>,
    /// The companion's name, and what a message calls it.
    pub companion: (&'static str, &'static str),
    pub cloud_options: Vec<&'static CloudOption>,
}

pub struct ProviderVocabulary {
    pub collections: &'static [&'static str],
    /// In a path, `*` is a variable segment.
    pub routes: Vec<(Method, String)>,
    /// The controller's environment variables that say where its requests go.
    pub reserved_env: &'static [&'static str],
    pub has_projects: bool,
}

/// A key under `cloud` that one provider reads.
pub struct CloudOption {
    pub key: &'static str,
    pub doc: &'static str,
    pub takes: Takes,
}

pub enum Takes {
    Number,
    Flag,
    /// What a message calls such a word, and the choices.
    Word(&'static str, &'static [&'static str]),
}

impl Vocabulary {
    pub fn provider(&self, name: &str) -> Option<ProviderName> {
        self.providers.keys().copied().find(|provider| provider.0 == name)
    }

    pub fn provider_names(&self) -> Vec<&'static str> {
        self.providers.keys().map(|provider| provider.0).collect()
    }
}
