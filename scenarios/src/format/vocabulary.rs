//! What a file may name, beyond the format's own words.

use std::collections::BTreeMap;

use http::Method;

use super::{Keyword, Provider};
use crate::checks::names;
use crate::providers;

pub struct Vocabulary {
    pub checks: Vec<&'static str>,
    /// Has every provider.
    pub providers: BTreeMap<Provider, ProviderVocabulary>,
}

pub struct ProviderVocabulary {
    pub collections: Vec<&'static str>,
    /// In a path, `*` is a variable segment.
    pub routes: Vec<(Method, String)>,
    /// The controller's environment variables that say where its requests go.
    pub reserved_env: Vec<&'static str>,
    pub has_projects: bool,
}

impl Vocabulary {
    pub fn of_this_build() -> Self {
        Self {
            checks: vec![
                names::FOREIGN_UNTOUCHED,
                names::ADDRESS_EXCLUSIVE,
                names::ADDRESS_STABLE,
                names::NO_DANGLING_ROUTE,
                names::NODE_KEPT,
                names::NO_CRASH,
                names::NO_SPIN,
                names::PERMITTED,
                names::SERVED,
                names::IP_MODE,
                names::NO_LEAK,
                names::DELETES_FINISH,
                names::EXPLAINED,
                names::REACHABLE,
                names::RESTRICTED,
                names::NO_OUTAGE,
                names::ORPHANS_KEPT,
                names::QUIET,
                names::FRONT_EXACT,
                names::FRONT_STABLE,
                names::FRONT_ONLY,
                names::FRONT_NO_CHURN,
                names::SKIP_LOGGED,
                names::SETTLES,
                names::FAULT_FIRED,
                names::STEP,
                names::UNINTERRUPTED,
                names::SAME_OUTCOME,
            ],
            providers: Provider::ALL.iter().map(|&name| (name, of_provider(name))).collect(),
        }
    }
}

fn of_provider(name: Provider) -> ProviderVocabulary {
    let (collections, reserved_env) = match name {
        Provider::Cloudscale => {
            (lbsim_fakecloud::providers::cloudscale::COLLECTIONS.to_vec(), vec!["CLOUDSCALE_API_URL"])
        }
        Provider::Paperlb => (vec![lbsim_fakecloud::providers::paperlb::BACKENDS], Vec::new()),
        Provider::Equinix => (
            lbsim_fakecloud::providers::equinix::COLLECTIONS.to_vec(),
            providers::equinix::URL_VARIABLES.to_vec(),
        ),
    };
    let provider = providers::find(name);
    ProviderVocabulary {
        collections,
        routes: provider.routes(),
        reserved_env,
        has_projects: provider.has_projects(),
    }
}
