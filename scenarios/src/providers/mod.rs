//! The registry. Each provider is one folder, which imports no other, and one entry in [`ALL`].

mod cloudscale;
mod equinix;
pub mod nodeport;
mod paperlb;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use http::Uri;
pub use nodeport as companion;

use crate::explore::{CompanionGenerator, Generator, Generators};
use crate::launcher::Subject;
use crate::model::{ProviderName, ProviderVocabulary, Scenario, Vocabulary, checks};
use crate::report::html::{DiagramSource, Diagrams};
use crate::runner::{Catalog, Companion, Provider};

/// The first is the default.
pub const ALL: &[&dyn Plugin] = &[&cloudscale::Cloudscale, &equinix::Equinix, &paperlb::Paperlb];

/// All that a provider's folder supplies.
pub trait Plugin: Generator {
    fn name(&self) -> ProviderName {
        ProviderName(self.fake().name)
    }
    fn diagram(&self, scenario: &Scenario) -> Box<dyn DiagramSource>;
    /// Annotations that make the demo's first Service answer sooner.
    fn hurrying_annotations(&self) -> BTreeMap<String, &'static str> {
        BTreeMap::new()
    }
    fn faulty_example(&self) -> Option<FaultyExample> {
        None
    }
    /// What the fake is to take a request for, which a person has sent to the demo's own address.
    fn demo_uri(&self, uri: &Uri) -> Uri {
        uri.clone()
    }
}

/// A controller with mistakes, for the demo to catch.
pub struct FaultyExample {
    pub subject: Subject,
    /// Tells the checks what it leaves alone.
    pub argument: &'static str,
    /// The request whose failure it misreads.
    pub weak_spot: &'static str,
}

pub fn find(name: ProviderName) -> &'static dyn Plugin {
    *ALL.iter().find(|own| own.name() == name).expect("a provider's name comes from the registry")
}

pub fn vocabulary() -> &'static Vocabulary {
    static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
        let own = ALL.iter().flat_map(|own| own.checks()).chain(Registry.companion().checks());
        let own = own.filter(|(name, ..)| checks::SHARED.iter().all(|(shared, ..)| shared != name));
        let words = |own: &&dyn Plugin| {
            let (collections, routes) = (own.fake().collections, own.routes());
            let (reserved_env, has_projects) = (own.reserved_env(), own.has_projects());
            (own.name(), ProviderVocabulary { collections, routes, reserved_env, has_projects })
        };
        Vocabulary {
            checks: checks::SHARED.iter().chain(own).map(|(name, ..)| *name).collect(),
            providers: ALL.iter().map(words).collect(),
            companion: (companion::NAME, companion::TITLE),
            cloud_options: ALL.iter().flat_map(|own| own.options()).collect(),
        }
    });
    &VOCABULARY
}

/// The registry as the layers below take it.
pub struct Registry;

impl Catalog for Registry {
    fn provider(&self, name: ProviderName) -> &'static dyn Provider {
        find(name)
    }

    fn companion(&self) -> &'static dyn Companion {
        &companion::Program
    }

    fn vocabulary(&self) -> &'static Vocabulary {
        vocabulary()
    }
}

impl Diagrams for Registry {
    fn diagram(&self, scenario: &Scenario) -> Box<dyn DiagramSource> {
        find(scenario.provider).diagram(scenario)
    }
}

impl Generators for Registry {
    fn generator(&self, name: ProviderName) -> &'static dyn Generator {
        find(name)
    }

    fn companion_generator(&self) -> &'static dyn CompanionGenerator {
        &companion::Program
    }
}
