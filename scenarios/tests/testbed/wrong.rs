//! Deliberately wrong controllers: ours with its traffic tampered with, or with a saboteur beside it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, Response};
use http_body_util::{BodyExt, Full};
use lbsim::{BoxError, Context, Scenario, Simulation};
use lbsim_controller::{Clock, Host, HttpService};
use serde_json::Value;
use tower::{ServiceExt, service_fn};

#[derive(Clone, Default)]
pub struct Flaw {
    /// Requests with this method and this in their path are never sent.
    pub never_sends: Option<(Method, &'static str)>,
    /// How long after its start `never_sends` begins to apply.
    pub after: Duration,
    /// The controller reads the first text as the second, in whatever Kubernetes or the provider tells it.
    pub misreads: Option<(String, String)>,
    /// The controller takes this variable to have this value.
    pub assumes: Option<(&'static str, &'static str)>,
}

pub fn flawed(flaw: Flaw) -> Simulation {
    Simulation::of(move |context| ours(context, flaw.clone()))
}

/// `sabotage` runs once, when ours has had a minute to do its work.
pub fn sabotaged<F: Future<Output = ()> + Send + 'static>(sabotage: fn(Context) -> F) -> Simulation {
    flawed_and_sabotaged(Flaw::default(), sabotage)
}

pub fn flawed_and_sabotaged<F: Future<Output = ()> + Send + 'static>(
    flaw: Flaw,
    sabotage: fn(Context) -> F,
) -> Simulation {
    Simulation::of(move |context: Context| {
        let ours = ours(context.clone(), flaw.clone());
        let later = async move {
            tokio::time::sleep(Duration::from_secs(60)).await;
            sabotage(context).await;
        };
        async { tokio::join!(ours, later).0 }
    })
}

/// The path of the first resource in one of cloudscale's collections.
pub async fn first(context: &Context, collection: &str) -> String {
    let all = send(context, Method::GET, collection, Value::Null).await;
    format!("{collection}/{}", all[0]["uuid"].as_str().unwrap())
}

pub async fn delete_first_balancer(context: Context) {
    send(&context, Method::DELETE, &first(&context, "/v1/load-balancers").await, Value::Null).await;
}

/// Ours passes the scenario, so the failure is the wrong controller's own.
#[track_caller]
pub fn assert_caught(check: &str, saying: &str, controller: &Simulation, scenario: &Scenario) {
    Simulation::new().run(scenario, 1).assert_passed();
    let outcome = controller.run(scenario, 1);
    let failure = outcome.failure().unwrap_or_else(|| panic!("{outcome}"));
    assert!(failure.check == check && failure.message.contains(saying), "{outcome}");
}

/// A request to the cloud if the path starts with `/v1` or is a URL, and otherwise to Kubernetes.
pub async fn send(context: &Context, method: Method, path: &str, body: Value) -> Value {
    let request = Request::builder().method(&method);
    let (transport, request) = if path.starts_with("/v1") {
        let token = format!("Bearer {}", context.env()["CLOUDSCALE_ACCESS_TOKEN"]);
        let url = context.env()["CLOUDSCALE_API_URL"].clone() + &path[1..];
        (
            context.cloud(),
            request.uri(url).header("authorization", token).header("content-type", "application/json"),
        )
    } else if path.starts_with("http") {
        (context.cloud(), request.uri(path))
    } else {
        let media_type =
            if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        (context.kubernetes(), request.uri(path).header("content-type", media_type))
    };
    let body = if body.is_null() { Bytes::new() } else { body.to_string().into() };
    let reply = transport.oneshot(request.body(Full::new(body)).unwrap()).await.unwrap();
    assert!(reply.status().is_success(), "{method} {path}: {}", reply.status());
    serde_json::from_slice(&reply.into_body().collect().await.unwrap().to_bytes()).unwrap_or_default()
}

pub async fn ours(context: Context, flaw: Flaw) -> Result<(), BoxError> {
    let programs = [("CLOUDSCALE_API_URL", "cloudscale"), ("METAL_API_URL", "equinix")];
    let program = programs.into_iter().find(|(variable, _)| context.env().contains_key(*variable));
    Ok(lbsim_controller::run(program.map_or("paperlb", |(_, program)| program), host(&context, flaw)).await?)
}

pub fn host(context: &Context, flaw: Flaw) -> Host {
    let Flaw { never_sends, after, misreads, assumes } = flaw;
    let started = tokio::time::Instant::now();
    let misread = move |data: Bytes| match &misreads {
        Some((from, to)) => String::from_utf8_lossy(&data).replace(from, to).into(),
        None => data,
    };
    let misread_too = misread.clone();
    let refuse = Arc::new(move |method: &Method, path: &str| match &never_sends {
        Some((never, part)) if never == method && path.contains(part) && started.elapsed() >= after => {
            Err(BoxError::from("not sent"))
        }
        _ => Ok(()),
    });
    let (cluster, refuse_too) = (context.kubernetes(), refuse.clone());
    let kubernetes = service_fn(move |request: Request<kube::client::Body>| {
        let (allowed, misread) = (refuse_too(request.method(), request.uri().path()), misread_too.clone());
        let reply = cluster.clone().oneshot(request);
        async move {
            allowed?;
            Ok::<_, BoxError>(reply.await?.map(|body| body.map_frame(move |frame| frame.map_data(&misread))))
        }
    });
    let provider = context.cloud();
    let cloud = service_fn(move |request: Request<Bytes>| {
        let (allowed, misread) = (refuse(request.method(), request.uri().path()), misread.clone());
        let reply = provider.clone().oneshot(request.map(Full::new));
        async move {
            allowed?;
            let (head, body) = reply.await?.into_parts();
            Ok(Response::from_parts(head, misread(body.collect().await?.to_bytes())))
        }
    });
    let clock = context.clone();
    Host {
        kube: kube::Client::new(kubernetes, "default"),
        lease_thread: None,
        http: HttpService::new(cloud),
        clock: Clock::new(move || clock.now().try_into().unwrap()),
        seed: context.seed(),
        hostname: context.hostname().into(),
        args: context.args().into(),
        env: context
            .env()
            .clone()
            .into_iter()
            .chain(assumes.map(|(name, value)| (name.into(), value.into())))
            .collect(),
        output: Arc::new(|_| {}),
        shutdown: Default::default(),
        metrics: Default::default(),
    }
}
