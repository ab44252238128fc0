//! Our own controller as a task, with the simulation as its host.

use std::sync::Arc;

use axum::body::Body;
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::BodyExt;
use lbsim_controller::{Clock, Host, HttpService};
use tower::{ServiceExt, service_fn};

use super::logs;
use crate::journal::{Event, Journal};
use crate::launcher::{BoxError, Context};

pub async fn run(program: String, context: Context, journal: Journal) -> Result<(), BoxError> {
    let kube = kube::Client::new(context.kubernetes(), "default");
    let Context { cloud, args, env, hostname, seed, clock, .. } = context;
    let send = move |request: Request<Bytes>| {
        let reply = cloud.clone().oneshot(request.map(Body::from));
        async {
            let (head, body) = reply.await?.into_parts();
            Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
        }
    };
    let host = Host {
        kube,
        lease_thread: None,
        http: HttpService::new(service_fn(send)),
        clock: Clock::new(move || clock.now()),
        seed,
        hostname,
        args,
        env,
        output: Arc::new(move |line| journal.record(Event::Log(logs::speaker(), line.into()))),
        shutdown: Default::default(),
        metrics: Default::default(),
    };
    Ok(lbsim_controller::run(&program, host).await?)
}
