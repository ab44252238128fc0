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
    /// `confine` gives the flags that tie the program to the API server at a URL, and keep it from listening.
    pub fn as_child(
        &self,
        program: &str,
        confine: impl Fn(&str) -> Vec<String> + Copy + Send + Sync + 'static,
        journal: &Journal,
    ) -> Launch {
        let (program, journal) = (program.to_owned(), journal.clone());
        match self {
            Self::Bundled => Arc::new(move |context| {
                child::run(program.clone(), confine, context, journal.clone()).boxed()
            }),
            Self::Custom(launch) => launch.clone(),
        }
    }

    pub fn in_process(&self, program: &str, journal: &Journal) -> Launch {
        let (program, journal) = (program.to_owned(), journal.clone());
        match self {
            Self::Bundled => {
                Arc::new(move |context| bundled::run(program.clone(), context, journal.clone()).boxed())
            }
            Self::Custom(launch) => launch.clone(),
        }
    }
}
