//! Starting and killing controllers. Only this module knows the `lbsim-controller` crate.

mod bundled;
pub mod child;
mod logs;
mod supervisor;

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
pub use logs::capture_logs;
pub use supervisor::{Blueprint, Supervisor};

use crate::api::{BoxError, Context};
use crate::format::Provider;
use crate::journal::Journal;

/// Runs one start of a controller until it exits. Dropping the future kills it.
pub type Launch = Arc<dyn Fn(Context) -> BoxFuture<'static, Result<(), BoxError>> + Send + Sync>;

/// The controller under test.
#[derive(Clone, Default)]
pub enum Subject {
    #[default]
    Bundled,
    Custom(Launch),
}

impl Subject {
    pub fn as_child(&self, provider: Provider, journal: &Journal) -> Launch {
        let journal = journal.clone();
        match self {
            Self::Bundled => Arc::new(move |context| child::run(provider, context, journal.clone()).boxed()),
            Self::Custom(launch) => launch.clone(),
        }
    }

    pub fn in_process(&self, provider: Provider, journal: &Journal) -> Launch {
        let journal = journal.clone();
        match self {
            Self::Bundled => {
                Arc::new(move |context| bundled::run(provider, context, journal.clone()).boxed())
            }
            Self::Custom(launch) => launch.clone(),
        }
    }
}
