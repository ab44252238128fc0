//! Each effect of the fault layer, seen from both ends of a link.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::routing::{any, get, post};
use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{HeaderMap, Request, Response, StatusCode};
use lbsim_fakecloud::faults::*;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use tower::{Layer, ServiceExt};

const SECOND: Duration = Duration::from_secs(1);
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
/// As in any real frame, there are bytes in these that look like the end of a line.
const ADDED_FRAME: &[u8] = b"\0\0\0\x07\n\x05ADDED";
const BOOKMARK_FRAME: &[u8] = b"\0\0\0\x25\n\x08BOOKMARK\x12\x19k8s.io/initial-events-end";

#[derive(Default)]
struct Process {
    crashed: AtomicBool,
    bodies: Mutex<Vec<Bytes>>,
}

impl Witness for Process {
    fn is_alive(&self) -> bool {
        !self.crashed.load(SeqCst)
    }
    fn sent(&self, request: Sent<'_>) -> usize {
        self.bodies.lock().unwrap().push(request.body.clone());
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
        // One frame a second, cut within its length and within its content. The second ends the initial events.
        let frames = || async {
            let frames = stream::iter([ADDED_FRAME, BOOKMARK_FRAME]).chain(stream::repeat(ADDED_FRAME));
            let pieces = frames.flat_map(|it| stream::iter([&it[..2], &it[2..5], &it[5..7], &it[7..]]));
            let pieces = pieces.then(|piece| async move {
                sleep(SECOND / 4).await;
                Ok::<_, Infallible>(piece)
            });
            ([("content-type", format!("{PROTOBUF};stream=watch"))], Body::from_stream(pieces))
        };
        let echo = |headers: HeaderMap, body: Bytes| async move { (headers, body) };
        // It grows by one item with each create.
        let created = applied.clone();
        let list = move || async move {
            let items = (0..created.load(SeqCst)).map(|id| json!({ "id": id.to_string(), "name": "a" }));
            json!({ "items": Vec::from_iter(items) }).to_string()
        };
        let server = axum::Router::new()
            .route("/echo", any(echo))
            .route("/list", get(list))
            .route("/protobuf/things", get(frames))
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

    async fn list(&self) -> Value {
        let reply =
            self.link.clone().oneshot(Request::get("/list").body(Body::empty()).unwrap()).await.unwrap();
        assert_eq!(reply.status(), StatusCode::OK);
        let body = axum::body::to_bytes(reply.into_body(), usize::MAX).await.unwrap();
        serde_json::from_slice::<Value>(&body).unwrap()["items"].take()
    }

    async fn watch(&self) -> axum::body::BodyDataStream {
        self.stream("/things?watch=true").await
    }

    async fn stream(&self, target: &str) -> axum::body::BodyDataStream {
        let request = Request::get(target).body(Body::empty()).unwrap();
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

#[tokio::test(start_paused = true)]
async fn a_protobuf_watch_expires_between_two_frames_and_in_its_own_encoding() {
    let rig = Rig::new();
    let events = rig.stream("/protobuf/things?watch=True").await;
    sleep(SECOND * 8 / 5).await;
    rig.arm(on_watches(WatchEffect::Expire), 0, 1);
    let frames: Vec<Bytes> = events.map(Result::unwrap).collect().await;
    let expired = b"\0\0\0\x4e\n\x05ERROR\x12\x45\n\x43k8s\0\n\x0c\n\x02v1\x12\x06Status\x12\x2f\
        \x12\x07Failure\x1a\x18too old resource version\x22\x07Expired\x30\x9a\x03";
    assert_eq!(frames, [ADDED_FRAME, expired]);
}

#[tokio::test(start_paused = true)]
async fn a_watch_list_is_harmed_only_after_its_initial_events() {
    let cases = [(WatchEffect::Lag(5 * SECOND), 8, true), (WatchEffect::Drop, 2, false)];
    for (effect, seconds, goes_on) in cases {
        let rig = Rig::new();
        rig.arm(on_watches(effect), 0, 1);
        let started = Instant::now();
        let mut events = rig.stream("/protobuf/things?sendInitialEvents=true&watch=true").await;
        for initial in [ADDED_FRAME, BOOKMARK_FRAME] {
            assert_eq!(events.next().await.unwrap().unwrap(), initial);
        }
        assert_eq!(started.elapsed().as_secs(), 2);
        let next = events.next().await.unwrap();
        assert_eq!((started.elapsed().as_secs(), next.is_ok()), (seconds, goes_on), "{effect}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_protobuf_write_arrives_unchanged_and_is_witnessed_and_answered_in_json() {
    const SERVICE: &[u8] = b"k8s\0\n\x0d\n\x02v1\x12\x07Service\x12\x07\n\x05\n\x03web";
    for (method, accepted) in [("PUT", "application/json"), ("GET", PROTOBUF)] {
        let rig = Rig::new();
        let request = Request::builder().method(method).uri("/echo").header("accept", PROTOBUF);
        let arrived = rig.link.clone().oneshot(request.body(SERVICE.into()).unwrap()).await.unwrap();
        assert_eq!(arrived.headers()["accept"], accepted);
        assert_eq!(axum::body::to_bytes(arrived.into_body(), usize::MAX).await.unwrap(), SERVICE);
        let seen: serde_json::Value = serde_json::from_slice(&rig.process.bodies.lock().unwrap()[0]).unwrap();
        assert_eq!((&seen["kind"], &seen["metadata"]["name"]), (&"Service".into(), &"web".into()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_distorted_list_is_well_formed_and_the_next_is_true_again() {
    for distortion in Distortion::ALL {
        let rig = Rig::new();
        rig.create().await;
        let earlier = rig.list().await;
        rig.create().await;
        rig.arm(on_requests(Effect::Distort(distortion)), 0, 1);
        let (wrong, right) = (rig.list().await, rig.list().await);
        let [wrong, right] = [wrong, right].map(|items| items.as_array().unwrap().clone());
        let holds = match distortion {
            Distortion::Empty => wrong.is_empty(),
            Distortion::Omit => wrong.len() == 1 && right.contains(&wrong[0]),
            Distortion::Stale => json!(wrong) == earlier,
            Distortion::NullFields => wrong[..2] == right && wrong[2].get("name") == Some(&Value::Null),
            Distortion::MissingFields => wrong[..2] == right && wrong[2].get("name").is_none(),
        };
        assert!(holds && right.len() == 2, "{distortion:?}: {wrong:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_proxys_404_is_a_page_and_applies_nothing() {
    let rig = Rig::new();
    rig.arm(on_requests(Effect::Html404), 0, 1);
    let reply = rig.create().await.unwrap().unwrap();
    assert_eq!((reply.status(), rig.applied.load(SeqCst)), (StatusCode::NOT_FOUND, 0));
    assert!(reply.headers()["content-type"].to_str().unwrap().starts_with("text/html"));
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_refuses_for_as_long_as_its_header_says() {
    let rig = Rig::new();
    rig.arm(on_requests(Effect::RateLimit(10 * SECOND)), 0, 1);
    for left in ["10", "6", "2"] {
        let reply = rig.create().await.unwrap().unwrap();
        assert_eq!((reply.status().as_u16(), reply.headers()["retry-after"].to_str().unwrap()), (429, left));
        sleep(4 * SECOND).await;
    }
    assert!(rig.create().await.unwrap().unwrap().status().is_success());
    assert_eq!(rig.applied.load(SeqCst), 1);
}

#[tokio::test(start_paused = true)]
async fn a_silent_watch_stays_open_and_a_new_one_works() {
    let rig = Rig::new();
    let mut events = rig.watch().await;
    rig.arm(on_watches(WatchEffect::Silent), 0, 1);
    assert!(timeout(3600 * SECOND, events.next()).await.is_err());
    assert!(rig.watch().await.next().await.unwrap().is_ok());
}
