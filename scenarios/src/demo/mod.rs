//! The live demo: the runner's world in real time, with people in place of a scenario.
//!
//! ```text
//! page, kubectl, curl -> servers, sockets -calls-> session -> world -> journal -> model -> page
//! ```
//!
//! The servers, the sockets and the model last as long as the demo. A reset replaces the session and its world.

mod actions;
mod calls;
mod gateways;
mod judge;
mod plan;
mod pods;
mod script;
mod servers;
mod session;
mod sockets;
#[cfg(test)]
mod tests;

use std::cell::{LazyCell, OnceCell, RefCell};
use std::thread;

pub use calls::{Caller, Calls};
use jiff::Timestamp;
use lbsim_fakecloud::model::clock::Clock;
use plan::Plan;
pub use servers::Servers;
use session::Session;
use sockets::Sockets;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use crate::cluster::real::{self, RealCluster};
use crate::journal::{Journal, View};
use crate::launcher::capture_logs;
use crate::model::{ProviderName, printable_line};
use crate::providers::Registry;
use crate::report::html::{Offer, ReportModel};
use crate::runner::{Halt, Stage, World};

/// Whoever started the demo.
pub trait Console {
    /// The first world is up, and these are worth trying.
    fn ready(&self, commands: &[String]) -> Result<(), String>;
    fn say(&self, line: &str);
}

pub struct Demo<'a> {
    provider: ProviderName,
    /// How to run kubectl against it.
    kubectl: String,
    console: &'a dyn Console,
    model: RefCell<ReportModel>,
    sockets: RefCell<Sockets>,
    offers: LazyCell<Vec<Offer>, Box<dyn FnOnce() -> Vec<Offer>>>,
    announced: OnceCell<()>,
}

impl<'a> Demo<'a> {
    pub fn new(provider: ProviderName, kubectl: String, console: &'a dyn Console, caller: Caller) -> Self {
        let model = ReportModel::new(&Plan::free(provider, false).run.loaded.scenario, &Registry).into();
        // Reading the library takes long enough to hold up the controller.
        let reading = thread::spawn(move || plan::offers(provider));
        let offers = LazyCell::new(Box::new(|| reading.join().unwrap_or_default()) as _);
        let (sockets, announced) = (Sockets::new(caller).into(), OnceCell::new());
        Self { provider, kubectl, console, model, sockets, offers, announced }
    }

    /// Runs until `stop`. Without a `cluster`, it is in memory. The error is how the environment failed.
    pub fn run(
        &self,
        runtime: &Runtime,
        cluster: Option<&real::Settings>,
        mut calls: Calls,
        stop: &CancellationToken,
    ) -> Result<(), String> {
        let open = async { Some(RealCluster::open(cluster?).await) };
        let Some(opened) = runtime.block_on(stop.run_until_cancelled(open)) else { return Ok(()) };
        let mut cluster = opened.transpose().map_err(|error| error.to_string())?;
        let mut plan = Plan::free(self.provider, false);
        loop {
            let journal = Journal::default();
            let session = stop.run_until_cancelled(self.hold(&plan, &journal, cluster.as_mut(), &mut calls));
            match capture_logs(&journal, || runtime.block_on(session)) {
                Some(next) => plan = next.map_err(|halt| halt.to_string())?,
                None => return Ok(()),
            }
        }
    }

    /// Holds one session, and returns the plan for the next.
    async fn hold(
        &self,
        plan: &Plan,
        journal: &Journal,
        cluster: Option<&mut RealCluster>,
        calls: &mut Calls,
    ) -> Result<Plan, Halt> {
        #[expect(clippy::disallowed_methods, reason = "the demo runs in real time")]
        let clock = Clock::starting_at(Timestamp::now());
        let stage = cluster.as_deref().map_or(Stage::Live, Stage::Real);
        let inbox = journal.tap(|entry| Some(entry.clone()));
        let world = World::new(&plan.run, journal, clock, stage).await?;
        let found = journal.view(View::uids);
        self.model.borrow_mut().restart(world.scenario());
        let next = Session::new(self, plan, &world, inbox).run(calls).await?;
        world.processes.all().for_each(|process| process.stop());
        if let Some(cluster) = cluster {
            cluster.clean_all(&world.cluster, journal, &found).await?;
        }
        journal.end();
        Ok(next)
    }

    /// One line, whatever a manifest has put into `text`.
    fn say(&self, text: &str) {
        self.console.say(&printable_line(text));
    }

    fn commands(&self) -> Vec<String> {
        let sockets = self.sockets.borrow().list(|_| true);
        let curl = sockets.iter().find(|socket| socket.service == plan::FIRST_SERVICE).or(sockets.first());
        let kubectl = ["get services", plan::EXPOSE].map(|verb| format!("{} {verb}", self.kubectl));
        curl.map(|socket| format!("curl http://{}", socket.local)).into_iter().chain(kubectl).collect()
    }
}
