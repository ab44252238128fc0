//! Each effect of the fault layer, seen from both ends of a link.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use axum::body::Body;
use axum::routing::{get, post};
use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{Request, Response, StatusCode};
use lbsim_fakecloud::faults::*;
use tokio::time::{Instant, sleep, timeout};
use tower::{Layer, ServiceExt};

const SECOND: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Process {
    crashed: AtomicBool,
}

impl Witness for Process {
    fn is_alive(&self) -> bool {
        !self.crashed.load(SeqCst)
    }
    fn sent(&self, _: Sent<'_>) -> usize {
        0
    }
    fn answered(&self, _: usize, _: StatusCode, _: &Bytes) {}
    fn crash(&self) {
        self.crashed.store(true, SeqCst);
    }
}

struct Rig {
    faults: Faults,
    process: Arc<Process>,
    applied: Arc<AtomicUsize>,
    link: Backend,
}

impl Rig {
    fn new() -> Self {
        let applied = Arc::new(AtomicUsize::new(0));
        let counter = applied.clone();
        // One event a second, each in two pieces.
        let events = || async {
            let pieces = stream::iter(["{\"type\":", "\"ADDED\"}\n"]).cycle().then(|piece| async move {
                sleep(SECOND / 2).await;
                Ok::<_, Infallible>(piece)
            });
            Body::from_stream(pieces)
        };
        let server = axum::Router::new()
            .route("/things", post(move || async move { counter.fetch_add(1, SeqCst).to_string() }))
            .route("/things", get(events));
        let (faults, process) = (Faults::new(1), Arc::new(Process::default()));
        let latency = Latency::Fixed(Duration::ZERO);
        let link = Link { api: Api::Kubernetes, faults: faults.clone(), latency, witness: process.clone() };
        Self { faults, process, applied, link: link.layer(server) }
    }

    fn arm(&self, trigger: Trigger, skip: u64, times: u64) -> FaultId {
        self.faults.arm(Fault { api: Api::Kubernetes, trigger, skip, times: Some(times), chance: None })
    }

    /// `None` if no reply comes within ten seconds.
    async fn create(&self) -> Option<Result<Response<Body>, BoxError>> {
        let request = Request::post("/things").body(Body::empty()).unwrap();
        timeout(10 * SECOND, self.link.clone().oneshot(request)).await.ok()
    }

    async fn watch(&self) -> axum::body::BodyDataStream {
        let request = Request::get("/things?watch=true").body(Body::empty()).unwrap();
        self.link.clone().oneshot(request).await.unwrap().into_body().into_data_stream()
    }
}

fn on_requests(effect: Effect) -> Trigger {
    Trigger::Request { pattern: RequestPattern::default(), effect }
}

fn on_watches(effect: WatchEffect) -> Trigger {
    Trigger::Watch { resource: "things".into(), effect }
}

#[tokio::test(start_paused = true)]
async fn each_effect_applies_and_answers_as_documented() {
    let cases = [
        (Effect::Status(StatusCode::BAD_GATEWAY), 0, "502 application/json"),
        (Effect::LoseRequest, 0, "broken"),
        (Effect::LoseReply, 1, "broken"),
        (Effect::Hang, 1, "silence"),
        (Effect::Garble, 1, "200 text/html"),
        (Effect::Delay(5 * SECOND), 1, "200 text/plain; charset=utf-8"),
        (Effect::Delay(20 * SECOND), 1, "silence"),
        (Effect::CrashBefore, 0, "silence"),
        (Effect::CrashAfter, 1, "silence"),
    ];
    for (effect, applied, heard) in cases {
        let rig = Rig::new();
        rig.arm(on_requests(effect), 0, 1);
        let reply = match rig.create().await {
            None => "silence".into(),
            Some(Err(_)) => "broken".into(),
            Some(Ok(r)) => {
                format!("{} {}", r.status().as_u16(), r.headers()["content-type"].to_str().unwrap())
            }
        };
        assert_eq!((rig.applied.load(SeqCst), reply.as_str()), (applied, heard), "{effect}");
        assert_eq!(rig.process.is_alive(), !matches!(effect, Effect::CrashBefore | Effect::CrashAfter));
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_request_arrives_after_its_sender_gave_up_and_died() {
    let rig = Rig::new();
    rig.arm(on_requests(Effect::Late(30 * SECOND)), 0, 1);
    assert!(rig.create().await.is_none());
    rig.process.crash();
    rig.faults.heal();
    assert_eq!((rig.applied.load(SeqCst), rig.faults.holds_a_request()), (0, true));
    sleep(21 * SECOND).await;
    assert_eq!((rig.applied.load(SeqCst), rig.faults.holds_a_request()), (1, false));
}

#[tokio::test(start_paused = true)]
async fn a_dead_process_sends_nothing() {
    let rig = Rig::new();
    rig.process.crash();
    assert!(rig.create().await.is_none());
    assert_eq!(rig.applied.load(SeqCst), 0);
}

#[tokio::test(start_paused = true)]
async fn skip_and_times_count_matches() {
    let rig = Rig::new();
    let id = rig.arm(on_requests(Effect::Status(StatusCode::TOO_MANY_REQUESTS)), 1, 2);
    let mut seen = Vec::new();
    for _ in 0..4 {
        let reply = rig.create().await.unwrap().unwrap();
        seen.push((
            reply.status().as_u16(),
            reply.headers().contains_key("retry-after"),
            rig.faults.has_fired(id),
        ));
    }
    assert_eq!(seen, [(200, false, false), (429, true, true), (429, true, true), (200, false, true)]);
}

#[tokio::test(start_paused = true)]
async fn a_lagging_watch_catches_up_when_healed() {
    let rig = Rig::new();
    let (started, mut events) = (Instant::now(), rig.watch().await);
    rig.arm(on_watches(WatchEffect::Lag(5 * SECOND)), 0, 1);
    events.next().await.unwrap().unwrap();
    assert_eq!(started.elapsed().as_secs(), 6);
    rig.faults.heal();
    assert_eq!(events.take(4).count().await, 4);
    assert_eq!(started.elapsed().as_secs(), 6);
}

#[tokio::test(start_paused = true)]
async fn an_open_watch_expires_between_two_events_and_a_future_one_drops() {
    let rig = Rig::new();
    let events = rig.watch().await;
    sleep(SECOND * 7 / 4).await;
    rig.arm(on_watches(WatchEffect::Expire), 0, 1);
    let lines: Vec<serde_json::Value> =
        events.map(|line| serde_json::from_slice(&line.unwrap()).unwrap()).collect().await;
    assert_eq!((lines.len(), &lines[1]["object"]["code"]), (2, &410.into()));

    rig.arm(on_watches(WatchEffect::Drop), 0, 1);
    assert!(rig.watch().await.next().await.unwrap().is_err());
    assert!(rig.watch().await.next().await.unwrap().is_ok());
}
