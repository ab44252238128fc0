//! Keeps a controller's replicas running, as a kubelet would, and kills them on request.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http::{Request, StatusCode};
use lbsim_fakecloud::faults::{Api, Backend, Faults, Latency, Link, Sent, WatchEffect, Witness};
use lbsim_fakecloud::model::clock::Clock;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tower::{Layer, ServiceExt, service_fn};

use super::{Launch, logs};
use crate::journal::{Event, Journal, Life, Start};
use crate::launcher::Context;
use crate::model::seeds;

const RESTART_DELAY: Duration = Duration::from_secs(5);

/// Everything that each start of one program has in common.
pub struct Blueprint {
    pub process: crate::model::Process,
    pub launch: Launch,
    /// What a hand-over starts in its place, unless it is our own program already.
    pub ours: Option<Launch>,
    pub kubernetes: (Backend, Latency),
    pub cloud: (Backend, Latency),
    pub faults: Faults,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub seed: u64,
    pub clock: Clock,
    pub journal: Journal,
}

pub struct Supervisor {
    pub faults: Faults,
    replicas: Vec<Arc<Replica>>,
    /// Empty while the controller is stopped.
    tasks: RefCell<Vec<AbortOnDropHandle<()>>>,
}

struct Replica {
    index: usize,
    blueprint: Arc<Blueprint>,
    starts: AtomicUsize,
    is_handed_over: AtomicBool,
    /// What answers each later start in the provider's place.
    cloud: Mutex<Backend>,
    latest: Mutex<Option<Arc<Process>>>,
}

/// One start, which is fenced off from every server from the instant that it dies.
struct Process {
    start: Start,
    journal: Journal,
    dead: CancellationToken,
}

impl Supervisor {
    pub fn new(blueprint: Blueprint, replicas: usize) -> Self {
        let blueprint = Arc::new(blueprint);
        let replica = |index| Replica {
            index,
            blueprint: blueprint.clone(),
            starts: 0.into(),
            is_handed_over: false.into(),
            cloud: blueprint.cloud.0.clone().into(),
            latest: None.into(),
        };
        Self {
            faults: blueprint.faults.clone(),
            replicas: (0..replicas).map(replica).map(Arc::new).collect(),
            tasks: RefCell::default(),
        }
    }

    pub fn start(&self) {
        let mut tasks = self.tasks.borrow_mut();
        if tasks.is_empty() {
            let keep_running = |replica: &Arc<Replica>| tokio::spawn(replica.clone().keep_running());
            tasks.extend(self.replicas.iter().map(keep_running).map(AbortOnDropHandle::new));
        }
    }

    pub fn stop(&self) {
        self.replicas.iter().for_each(|replica| replica.kill());
        self.tasks.borrow_mut().clear();
    }

    /// Kills the program that runs and starts the other, which has to win the Lease as after any crash.
    pub fn hand_over(&self, to_ours: bool) {
        let mut replicas = self.replicas.iter().filter(|replica| replica.blueprint.ours.is_some());
        if replicas.any(|replica| replica.is_handed_over.load(Ordering::Relaxed) != to_ours) {
            self.stop();
            self.replicas.iter().for_each(|replica| replica.is_handed_over.store(to_ours, Ordering::Relaxed));
        }
        self.start();
    }

    /// From the next start on, as a new token would.
    pub fn use_cloud(&self, cloud: &Backend) {
        for replica in &self.replicas {
            *replica.cloud.lock() = cloud.clone();
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.tasks.borrow().is_empty()
    }

    /// The cloud, for a listener that all starts share. It cannot tell them apart, and takes each for the leader.
    pub fn shared_cloud(&self) -> Backend {
        let replicas = self.replicas.clone();
        Backend::new(service_fn(move |request: Request<Body>| {
            let link = replicas.first().and_then(|first| {
                let leader = first.blueprint.journal.view(|view| view.activity.leader());
                let replica = leader.and_then(|(start, _)| replicas.get(start.replica)).unwrap_or(first);
                let latest = replica.latest.lock().clone();
                Some(replica.context(&latest?).cloud)
            });
            async move { link.ok_or("no controller has started")?.oneshot(request).await }
        }))
    }

    /// The replica comes back as after any crash.
    pub fn kill(&self, start: Start) {
        self.replicas.get(start.replica).into_iter().for_each(|replica| replica.kill());
    }
}

impl Replica {
    async fn keep_running(self: Arc<Self>) {
        loop {
            let start = Start {
                process: self.blueprint.process,
                replica: self.index,
                number: self.starts.fetch_add(1, Ordering::Relaxed),
            };
            let journal = self.blueprint.journal.clone();
            journal.record(Event::Process { start, change: Life::Started });
            let process = Arc::new(Process { start, journal, dead: CancellationToken::new() });
            *self.latest.lock() = Some(process.clone());

            let ours = self.blueprint.ours.as_ref().filter(|_| self.is_handed_over.load(Ordering::Relaxed));
            let (launch, context) = (ours.unwrap_or(&self.blueprint.launch).clone(), self.context(&process));
            let work = logs::speaking_as(start.process, async move { launch(context).await });
            let task = AbortOnDropHandle::new(tokio::spawn(work));
            tokio::select! { biased;
                () = process.dead.cancelled() => {}
                ended = task => process.end(match ended {
                    Ok(Ok(())) => Life::Exited("with no error".into()),
                    Ok(Err(error)) => Life::Exited(error.to_string()),
                    Err(error) => Life::Panicked(panic_message(error)),
                }),
            }
            tokio::time::sleep(RESTART_DELAY).await;
        }
    }

    fn context(&self, process: &Arc<Process>) -> Context {
        let Blueprint { kubernetes, cloud, faults, args, env, seed, clock, .. } = &*self.blueprint;
        let link = |api, (server, latency): &(Backend, Latency)| {
            Link { api, faults: faults.clone(), latency: *latency, witness: process.clone() }
                .layer(server.clone())
        };
        Context {
            kubernetes: link(Api::Kubernetes, kubernetes),
            cloud: link(Api::Cloud, &(self.cloud.lock().clone(), cloud.1)),
            args: args.clone(),
            env: env.clone(),
            hostname: format!("{}-{}", process.start.process, self.index + 1),
            seed: seeds::derive(*seed, &process.start.to_string()),
            clock: *clock,
        }
    }

    fn kill(&self) {
        self.latest.lock().iter().for_each(|process| process.crash());
    }
}

/// Without the task's id, which differs from run to run.
fn panic_message(error: tokio::task::JoinError) -> String {
    let Ok(payload) = error.try_into_panic() else { return "cancelled".into() };
    let message =
        payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    message.unwrap_or("with no message").into()
}

impl Process {
    fn end(&self, change: Life) {
        if self.is_alive() {
            self.dead.cancel();
            self.journal.record(Event::Process { start: self.start, change });
        }
    }
}

impl Witness for Process {
    fn is_alive(&self) -> bool {
        !self.dead.is_cancelled()
    }

    fn sent(&self, request: Sent<'_>) -> usize {
        self.journal.record_request(self.start, request)
    }

    fn answered(&self, request: usize, status: StatusCode, body: &Bytes) {
        self.journal.record_reply(request, status, body);
    }

    fn watch_harmed(&self, resource: &str, effect: WatchEffect) {
        self.journal.record(Event::WatchFault { resource: resource.into(), effect });
    }

    fn crash(&self) {
        self.end(Life::Killed);
    }
}
