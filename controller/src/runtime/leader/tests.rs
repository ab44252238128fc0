use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use http::{Method, Request, Response};
use jiff::Timestamp;
use kube::client::Body;
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tower::service_fn;

use super::*;
use crate::{BoxError, Clock, HttpService, Metrics};

#[derive(Clone, Copy)]
enum Fault {
    Refuse,
    LoseReply,
    /// Applies the request after this many seconds, and answers then.
    Delay(u64),
}

#[derive(Default)]
struct State {
    lease: Option<Value>,
    version: u64,
    /// What happens to the next requests.
    faults: VecDeque<Option<Fault>>,
    requests: Vec<(Instant, Method)>,
    /// The replicas whose work is running.
    working: Vec<u64>,
    most_working: usize,
}

impl State {
    fn store(&mut self, mut lease: Value) -> (u16, Value) {
        self.version += 1;
        lease["metadata"]["resourceVersion"] = self.version.to_string().into();
        (200, self.lease.insert(lease).clone())
    }

    fn serve(&mut self, method: &Method, body: Value) -> (u16, Value) {
        let version = |lease: &Value| lease["metadata"]["resourceVersion"].clone();
        match (method.as_str(), &self.lease) {
            ("GET", Some(lease)) => (200, lease.clone()),
            ("GET" | "PUT", None) => failure(404, "NotFound"),
            ("POST", None) => self.store(body),
            ("POST", Some(_)) => failure(409, "AlreadyExists"),
            ("PUT", Some(lease)) if version(lease) == version(&body) => self.store(body),
            ("PUT", Some(_)) => failure(409, "Conflict"),
            _ => failure(403, "Forbidden"),
        }
    }
}

fn failure(code: u16, reason: &str) -> (u16, Value) {
    (code, json!({"kind": "Status", "status": "Failure", "code": code, "reason": reason}))
}

/// An API server that holds one Lease.
#[derive(Clone, Default)]
struct Server(Arc<Mutex<State>>);

struct Replica {
    task: JoinHandle<Result<Option<()>, LeaseLost>>,
    shutdown: CancellationToken,
    metrics: Metrics,
}

struct Working(Server, u64);

impl Drop for Working {
    fn drop(&mut self) {
        self.0.state().working.retain(|seed| *seed != self.1);
    }
}

impl Server {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn spec(&self, field: &str) -> Value {
        self.state().lease.as_ref().unwrap()["spec"][field].clone()
    }

    fn working(&self) -> Vec<u64> {
        self.state().working.clone()
    }

    fn arm(&self, faults: impl IntoIterator<Item = Option<Fault>>) {
        self.state().faults.extend(faults);
    }

    /// Writes the Lease as a client-go program would.
    fn hold(&self, renew_time: &str) {
        let spec = json!({
            "holderIdentity": "go", "leaseDurationSeconds": 30, "renewTime": renew_time, "leaseTransitions": 4,
        });
        self.state().store(json!({"metadata": {"name": "lock", "labels": {"a": "b"}}, "spec": spec}));
    }

    async fn handle(self, request: Request<Body>) -> Response<Body> {
        let (parts, body) = request.into_parts();
        let body = serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap_or_default();
        self.state().requests.push((Instant::now(), parts.method.clone()));
        let fault = self.state().faults.pop_front().flatten();
        if let Some(Fault::Delay(seconds)) = fault {
            wait(seconds as f64).await;
        }
        let (code, reply) = match fault {
            Some(Fault::Refuse) => failure(503, "ServiceUnavailable"),
            _ => self.state().serve(&parts.method, body),
        };
        if let Some(Fault::LoseReply) = fault {
            std::future::pending::<()>().await;
        }
        Response::builder().status(code).body(reply.to_string().into_bytes().into()).unwrap()
    }

    fn host(&self, seed: u64) -> Host {
        let (server, start) = (self.clone(), Instant::now());
        Host {
            // Spawned, so that a request outlives a caller who gives up on it.
            kube: kube::Client::new(
                service_fn(move |request| tokio::spawn(server.clone().handle(request))),
                "x",
            ),
            lease_thread: None,
            http: HttpService::new(service_fn(|_| async { Err(BoxError::from("there is no provider")) })),
            clock: Clock::new(move || Timestamp::UNIX_EPOCH + start.elapsed()),
            seed,
            hostname: "node".into(),
            args: Vec::new(),
            env: BTreeMap::new(),
            output: Arc::new(|_| {}),
            shutdown: CancellationToken::new(),
            metrics: Metrics::default(),
        }
    }

    /// Starts a replica whose work takes 20 seconds to wind down.
    fn start(&self, seed: u64) -> Replica {
        let (server, host) = (self.clone(), self.host(seed));
        let (shutdown, metrics) = (host.shutdown.clone(), host.metrics.clone());
        let settings = Settings {
            namespace: "kube-system".into(),
            name: "lock".into(),
            lease_duration: Duration::from_secs(15),
            renew_deadline: Duration::from_secs(10),
            retry_period: Duration::from_secs(2),
        };
        let task = tokio::spawn(async move {
            let work = async {
                let _working = server.begin_work(seed);
                host.shutdown.cancelled().await;
                wait(20.0).await;
            };
            lead(&host, Some(&settings), work).await
        });
        Replica { task, shutdown, metrics }
    }

    fn begin_work(&self, seed: u64) -> Working {
        let mut state = self.state();
        state.working.push(seed);
        state.most_working = state.most_working.max(state.working.len());
        Working(self.clone(), seed)
    }
}

async fn wait(seconds: f64) {
    sleep(Duration::from_secs_f64(seconds)).await;
}

async fn with_leader() -> (Server, Replica) {
    let server = Server::default();
    let leader = server.start(1);
    wait(1.0).await;
    assert_eq!(server.working(), [1]);
    (server, leader)
}

#[tokio::test(start_paused = true)]
async fn a_renewal_is_one_request() {
    let (server, leader) = with_leader().await;
    wait(6.0).await;
    let methods: Vec<_> = server.state().requests.iter().map(|(_, method)| method.to_string()).collect();
    assert_eq!(methods, ["GET", "POST", "PUT", "PUT", "PUT"]);
    assert_eq!(server.spec("acquireTime"), "1970-01-01T00:00:00.000000Z");
    assert_eq!(server.spec("renewTime"), "1970-01-01T00:00:06.000000Z");
    assert_eq!(server.spec("leaseDurationSeconds"), 15);
    assert!(leader.metrics.encode().contains("lbsim_leader 1"));
}

#[tokio::test(start_paused = true)]
async fn a_holder_expires_by_its_own_duration_whatever_its_dates_say() {
    let server = Server::default();
    server.hold("1960-01-01T00:00:00.000000Z");
    let _candidate = server.start(1);
    wait(25.0).await;
    server.hold("2999-01-01T00:00:00.000000Z");
    wait(29.9).await;
    assert!(server.working().is_empty());
    wait(5.0).await;
    assert_eq!(server.working(), [1]);
    assert_eq!(server.spec("leaseTransitions"), 5);
    assert_eq!(server.state().lease.as_ref().unwrap()["metadata"]["labels"]["a"], "b");
}

#[tokio::test(start_paused = true)]
async fn work_is_dropped_at_the_deadline_counted_from_the_send() {
    let (server, leader) = with_leader().await;
    server.arm([Some(Fault::Delay(4))]);
    server.arm([Some(Fault::Refuse); 20]);
    wait(10.9).await;
    assert_eq!(server.working(), [1]);
    wait(0.2).await;
    assert!(server.working().is_empty());
    assert_eq!(leader.task.await.unwrap(), Err(LeaseLost));
    assert!(leader.metrics.encode().contains("lbsim_leader 0"));
}

#[tokio::test(start_paused = true)]
async fn a_leader_that_finds_another_holder_stops_at_once() {
    let (server, leader) = with_leader().await;
    server.hold("1970-01-01T00:00:00.000000Z");
    wait(1.1).await;
    assert!(server.working().is_empty());
    assert_eq!(leader.task.await.unwrap(), Err(LeaseLost));
    assert_eq!(server.spec("holderIdentity"), "go");
}

#[tokio::test(start_paused = true)]
async fn a_lost_or_late_renewal_does_not_cost_the_lease() {
    for fault in [Fault::LoseReply, Fault::Delay(6), Fault::Delay(30)] {
        let (server, _leader) = with_leader().await;
        server.arm([Some(fault)]);
        wait(60.0).await;
        assert_eq!((server.working(), server.spec("leaseTransitions")), (vec![1], json!(0)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_claim_whose_reply_is_lost_is_recognised() {
    let server = Server::default();
    server.arm([None, Some(Fault::LoseReply)]);
    let _candidate = server.start(1);
    wait(7.5).await;
    assert_eq!(server.working(), [1]);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_lease_stays_with_its_holder() {
    let (server, _leader) = with_leader().await;
    let _standby = server.start(2);
    for _ in 0..20 {
        wait(3.1).await;
        server.state().lease = None;
    }
    assert_eq!((server.working(), server.state().most_working), (vec![1], 1));
}

#[tokio::test(start_paused = true)]
async fn shutdown_hands_over_as_soon_as_the_work_has_ended() {
    let (server, leader) = with_leader().await;
    let _standby = server.start(2);
    leader.shutdown.cancel();
    assert_eq!(leader.task.await.unwrap(), Ok(Some(())));
    wait(2.5).await;
    assert_eq!((server.working(), server.state().most_working), (vec![2], 1));
}

#[tokio::test(start_paused = true)]
async fn a_standby_shuts_down_without_working_or_writing() {
    let server = Server::default();
    server.hold("1970-01-01T00:00:00.000000Z");
    let standby = server.start(1);
    wait(5.0).await;
    standby.shutdown.cancel();
    assert_eq!(standby.task.await.unwrap(), Ok(None));
    let state = server.state();
    assert_eq!((state.version, state.most_working), (1, 0));
}

/// Keeps three replicas going through random faults, and returns when each request came.
async fn storm(seed: u64) -> Vec<Duration> {
    let (server, start) = (Server::default(), Instant::now());
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    server.arm((0..300).map(|_| match random.random_range(0..7) {
        0 => Some(Fault::Refuse),
        1 => Some(Fault::LoseReply),
        2 => Some(Fault::Delay(random.random_range(1..30))),
        _ => None,
    }));
    let mut replicas = [(); 3].map(|()| server.start(random.random()));
    for _ in 0..60 {
        wait(10.0).await;
        for replica in replicas.iter_mut().filter(|replica| replica.task.is_finished()) {
            *replica = server.start(random.random());
        }
    }
    replicas.iter().for_each(|replica| replica.task.abort());
    let state = server.state();
    assert_eq!((state.most_working, state.working.len()), (1, 1), "seed {seed}");
    state.requests.iter().map(|(time, _)| *time - start).collect()
}

#[tokio::test(start_paused = true)]
async fn no_storm_makes_two_leaders_and_each_replays() {
    for seed in 0..10 {
        assert_eq!(storm(seed).await, storm(seed).await, "seed {seed}");
    }
}

/// In real time. The work blocks its thread for three times as long as a leader may go without a renewal.
#[tokio::test]
async fn a_long_computation_costs_the_lease_only_if_the_server_refuses_it_meanwhile() {
    let thread = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build().unwrap();
    for (refusals, outcome) in [(0, Ok(Some(()))), (1000, Err(LeaseLost))] {
        let server = Server::default();
        let kube = {
            let _entered = thread.enter();
            server.host(1).kube
        };
        let lease_thread = Some(LeaseThread { runtime: thread.handle().clone(), kube });
        let settings = Settings {
            namespace: "kube-system".into(),
            name: "lock".into(),
            lease_duration: Duration::from_secs(2),
            renew_deadline: Duration::from_secs(1),
            retry_period: Duration::from_millis(100),
        };
        let work = async {
            server.arm(vec![Some(Fault::Refuse); refusals]);
            std::thread::sleep(3 * settings.renew_deadline);
        };
        assert_eq!(lead(&Host { lease_thread, ..server.host(1) }, Some(&settings), work).await, outcome);
    }
    thread.shutdown_background();
}
