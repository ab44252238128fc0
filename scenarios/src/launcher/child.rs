//! Our own controller as a child process on real sockets. It is this very program, under a hidden subcommand.

use std::fs;
use std::io::{self, Read};
use std::net::Ipv4Addr;
use std::process::{ExitCode, Stdio};

use axum::body::Body;
use http::{Request, Response, StatusCode, header};
use lbsim_fakecloud::faults::Backend;
use lbsim_fakecloud::front_door::{FrontDoor, Listening};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::net::TcpListener;
use tokio::process::Command;
use tower::{ServiceExt, service_fn};

use super::logs;
use crate::api::{BoxError, Context};
use crate::journal::Journal;

pub const SUBCOMMAND: &str = "controller-process";
const OWN_DIRECTORY: &str = "LBSIM_CHILD_DIRECTORY";

/// Each start gets listeners of its own, so that the journal knows who sent what.
pub async fn run(
    program: String,
    confine: impl Fn(&str) -> Vec<String>,
    context: Context,
    journal: Journal,
) -> Result<(), BoxError> {
    let listener = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let home = tempfile::Builder::new().prefix("lbsim-controller-").tempdir()?;
    #[expect(clippy::disallowed_methods, reason = "a secret must not follow the seed")]
    let token = format!("{:032x}", rand::random::<u128>());
    let cluster = Listening::tls(listener().await?, only_with(&token, context.kubernetes))?;
    let front_door = FrontDoor::open(listener().await?, move |_: &str| Some(context.cloud.clone()))?;

    let [kubeconfig, cluster_ca, provider_ca] =
        ["kubeconfig", "cluster.pem", "ca.pem"].map(|name| home.path().join(name));
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "lbsim",
        "clusters": [{ "name": "lbsim", "cluster": { "server": cluster.url(), "certificate-authority": cluster_ca } }],
        "users": [{ "name": "lbsim", "user": { "token": token } }],
        "contexts": [{ "name": "lbsim", "context": { "cluster": "lbsim", "user": "lbsim" } }],
    });
    fs::write(&kubeconfig, config.to_string())?;
    fs::write(&cluster_ca, cluster.ca_pem().unwrap_or_default())?;
    fs::write(&provider_ca, front_door.ca_pem())?;

    let mut child = Command::new(std::env::current_exe()?)
        .args([SUBCOMMAND, &program])
        .args(&context.args)
        // Last, so that no argument of the scenario's can open a port or name another cluster.
        .arg(format!("--kubeconfig={}", kubeconfig.display()))
        .args(confine(cluster.url()))
        .env_clear()
        .envs(&context.env)
        .envs([("HTTP_PROXY", front_door.url()), ("HTTPS_PROXY", front_door.url())])
        .envs([("HOME", home.path()), (OWN_DIRECTORY, home.path()), ("SSL_CERT_FILE", &provider_ca)])
        .current_dir(home.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .kill_on_drop(true)
        .spawn()?;
    let (_lifeline, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (status, (), ()) =
        tokio::join!(child.wait(), record_lines(stdout, &journal), record_lines(stderr, &journal));
    match status? {
        // The supervisor tells a panic from an exit in the same way for a task and for a child.
        status if status.code() == Some(101) => std::panic::resume_unwind(Box::new("see its log")),
        status => Err(status.to_string().into()),
    }
}

/// The child's `main`. It ends when its standard input closes, which it does however the testbed ends.
pub fn main(args: Vec<String>) -> ExitCode {
    std::thread::spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        // Had the testbed been able to remove this directory, it would have killed us first.
        let _ = std::env::var_os(OWN_DIRECTORY).map(fs::remove_dir_all);
        std::process::exit(1);
    });
    lbsim_controller::main(args)
}

/// The proxy has the administrator's rights, which other users of this machine must not get.
fn only_with(token: &str, server: Backend) -> Backend {
    let expected = format!("Bearer {token}");
    Backend::new(service_fn(move |request: Request<Body>| {
        let is_known = request.headers().get(header::AUTHORIZATION).is_some_and(|given| *given == expected);
        let server = server.clone();
        async move {
            match is_known {
                true => server.oneshot(request).await,
                false => Ok(Response::builder().status(StatusCode::UNAUTHORIZED).body(Body::empty())?),
            }
        }
    }))
}

async fn record_lines(stream: Option<impl AsyncRead + Unpin>, journal: &Journal) {
    let Some(stream) = stream else { return };
    let mut lines = BufReader::new(stream).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        journal.record(logs::line(&line));
    }
}
