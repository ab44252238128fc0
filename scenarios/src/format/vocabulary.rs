//! What a file may name, beyond the format's own words.

use std::collections::BTreeMap;

use http::Method;

use super::Provider;

pub struct Vocabulary {
    pub checks: Vec<&'static str>,
    /// The providers that can be run. The format knows the names of others too.
    pub providers: BTreeMap<Provider, ProviderVocabulary>,
    pub has_nodeport: bool,
}

pub struct ProviderVocabulary {
    pub collections: Vec<&'static str>,
    /// In a path, `*` is a variable segment.
    pub routes: Vec<(Method, String)>,
    /// The controller's environment variables that say where its requests go.
    pub reserved_env: Vec<&'static str>,
}

impl Vocabulary {
    pub fn of_this_build() -> Self {
        Self {
            checks: vec![
                "foreign-untouched",
                "address-exclusive",
                "address-stable",
                "no-dangling-route",
                "node-kept",
                "no-crash",
                "served",
                "no-leak",
                "deletes-finish",
                "explained",
                "quiet",
                "no-spin",
                "settles",
                "fault-fired",
                "step",
                "uninterrupted",
                "same-outcome",
            ],
            providers: BTreeMap::from([(Provider::Cloudscale, cloudscale())]),
            has_nodeport: false,
        }
    }
}

fn cloudscale() -> ProviderVocabulary {
    ProviderVocabulary {
        collections: lbsim_fakecloud::cloudscale::COLLECTIONS.to_vec(),
        routes: lbsim_fakecloud::cloudscale::route_patterns(),
        reserved_env: vec!["CLOUDSCALE_API_URL"],
    }
}
