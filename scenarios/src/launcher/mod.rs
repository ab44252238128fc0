//! Starting and killing controllers. Only this module knows the `lbsim-controller` crate.

mod bundled;
pub mod child;
mod context;
mod logs;
mod program;
mod supervisor;

use std::sync::Arc;

pub use context::{Body, BoxError, Context, Transport};
use futures::FutureExt;
use futures::future::BoxFuture;
pub use logs::capture_logs;
pub use program::Program;
pub use supervisor::{Blueprint, Supervisor};

use crate::journal::Journal;

/// Runs one start of a controller until it exits. Dropping the future kills it.
pub type Launch = Arc<dyn Fn(Context) -> BoxFuture<'static, Result<(), BoxError>> + Send + Sync>;

/// Gives the flags that tie our own program to the API server at a URL, and keep it from listening.
pub type Confine = Arc<dyn Fn(&str) -> Vec<String> + Send + Sync>;

/// The controller under test.
#[derive(Clone, Default)]
pub enum Subject {
    #[default]
    Bundled,
    /// A task, written against the library's API.
    Custom(Launch),
    /// Anybody's binary. It needs a real cluster.
    Command(Arc<Program>),
}

/// The part that a subject plays in one run.
#[derive(Clone)]
pub struct Role {
    /// The name of our own program for it.
    pub program: String,
    /// Flags that go before the scenario's own, and that another binary would not know.
    pub pacing: Vec<String>,
    /// `None` in simulation, where our own program is a task.
    pub confine: Option<Confine>,
    /// The provider's origin, as the context's variables name it.
    pub cloud_url: &'static str,
    pub journal: Journal,
}

impl Subject {
    pub fn is_ours(&self) -> bool {
        matches!(self, Self::Bundled)
    }

    pub fn is_command(&self) -> bool {
        matches!(self, Self::Command(_))
    }

    pub fn launch(&self, role: &Role) -> Launch {
        let (subject, role) = (self.clone(), role.clone());
        Arc::new(move |context| {
            let Role { program, pacing, confine, cloud_url, journal } = role.clone();
            let paced = |context: Context| Context { args: [pacing, context.args].concat(), ..context };
            match (&subject, confine) {
                (Self::Bundled, None) => bundled::run(program, paced(context), journal).boxed(),
                (Self::Bundled, Some(confine)) => {
                    child::run_ours(program, confine, paced(context), journal).boxed()
                }
                (Self::Custom(launch), _) => launch(paced(context)),
                (Self::Command(other), _) => {
                    child::run_other(other.clone(), cloud_url, context, journal).boxed()
                }
            }
        })
    }
}
