//! A controller as a child process on real sockets. Our own is this very program, under a hidden subcommand.

use std::ffi::OsStr;
use std::fs;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use axum::response::IntoResponse;
pub use lbsim_controller::main;
use lbsim_fakecloud::proxy::{Listening, Proxy};
use lbsim_fakecloud::real::process::CleanupGuard;
use lbsim_fakecloud::standalone::{Denial, Guard};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::net::TcpListener;
use tokio::process::{Child, Command};

use super::{Confine, Program, logs};
use crate::journal::Journal;
use crate::launcher::{BoxError, Context};

pub const SUBCOMMAND: &str = "controller-process";

/// A longer line is recorded in pieces.
const LINE_BYTES_MAX: u64 = 64 * 1024;
/// How long to read on after an exit. Only a process that left the group can hold the pipes open.
const LAST_WORDS: Duration = Duration::from_secs(1);

pub async fn run_ours(
    program: String,
    confine: Confine,
    context: Context,
    journal: Journal,
) -> Result<(), BoxError> {
    let home = Home::new(&context).await?;
    let mut command = home.command(std::env::current_exe()?, context.env);
    command.args([SUBCOMMAND, &program]).args(&context.args);
    // Last, so that no argument of the scenario's can open a port or name another cluster.
    command.arg(format!("--kubeconfig={}", home.kubeconfig().display())).args(confine(home.cluster.url()));
    home.watch(command.spawn()?, &journal).await
}

/// It may ignore the proxy, so its variables name the proxy itself in place of `cloud_url`.
pub async fn run_other(
    program: Arc<Program>,
    cloud_url: &'static str,
    context: Context,
    journal: Journal,
) -> Result<(), BoxError> {
    let home = Home::new(&context).await?;
    let direct = |(name, value): (String, String)| (name, value.replace(cloud_url, home.cloud_proxy.url()));
    let mut command = home.command(&program.path, context.env.into_iter().map(direct));
    command.args(program.args(&home.kubeconfig())?).args(&context.args);
    let child =
        command.spawn().map_err(|error| format!("cannot start {}: {error}", program.path.display()))?;
    program.started_as(child.id().unwrap_or_default());
    home.watch(child, &journal).await
}

/// All that one start has: a process group, a directory, and listeners of its own, so that the journal knows who
/// sent what. Dropping it kills the group. So does the death of this process.
struct Home {
    killer: CleanupGuard,
    directory: TempDir,
    _sweeper: CleanupGuard,
    cluster: Listening,
    cloud_proxy: Proxy,
}

impl Home {
    const AUTHORITY: &str = "ca.pem";

    async fn new(context: &Context) -> Result<Self, BoxError> {
        let listener = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
        // The proxy has the administrator's rights, which other users of this machine must not get.
        let proxy = listener().await?;
        let guard = Guard::new(proxy.local_addr()?).with_token();
        let token = guard.token().map(String::from);
        let refuse = |denial: Denial| denial.status().into_response();
        let cluster = Listening::tls(proxy, guard.protect(context.kubernetes.clone(), refuse))?;
        let cloud = context.cloud.clone();
        let cloud_proxy = Proxy::open(listener().await?, move |_: &str| Some(cloud.clone()))?;
        let directory = CleanupGuard::private_directory("lbsim-controller-")?;
        let (killer, _sweeper) =
            (CleanupGuard::of_its_group()?, CleanupGuard::of_directory(directory.path())?);
        let home = Self { killer, directory, _sweeper, cluster, cloud_proxy };

        let (server, cluster_ca) = (home.cluster.url(), home.file("cluster.pem"));
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "lbsim",
            "clusters": [{ "name": "lbsim", "cluster": { "server": server, "certificate-authority": cluster_ca } }],
            "users": [{ "name": "lbsim", "user": { "token": token } }],
            "contexts": [{ "name": "lbsim", "context": { "cluster": "lbsim", "user": "lbsim" } }],
        });
        fs::write(home.kubeconfig(), config.to_string())?;
        fs::write(cluster_ca, home.cluster.ca_pem().unwrap_or_default())?;
        fs::write(home.file(Self::AUTHORITY), home.cloud_proxy.ca_pem())?;
        fs::create_dir(home.file("no-certificates"))?;
        Ok(home)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn kubeconfig(&self) -> PathBuf {
        self.file("kubeconfig")
    }

    fn command(
        &self,
        program: impl AsRef<OsStr>,
        env: impl IntoIterator<Item = (String, String)>,
    ) -> Command {
        let proxies = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(env)
            .envs(proxies.map(|name| (name, self.cloud_proxy.url())))
            // Some clients would send even their requests to the cluster through the proxy.
            .envs(["NO_PROXY", "no_proxy"].map(|name| (name, "127.0.0.1")))
            .env("HOME", self.directory.path())
            .env("KUBECONFIG", self.kubeconfig())
            .env("SSL_CERT_FILE", self.file(Self::AUTHORITY))
            // Without the system's authorities, a client that goes round the proxy trusts no real provider.
            .env("SSL_CERT_DIR", self.file("no-certificates"))
            .current_dir(self.directory.path())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(self.killer.group())
            .kill_on_drop(true);
        command
    }

    /// Records what `child` prints, until it exits.
    async fn watch(&self, mut child: Child, journal: &Journal) -> Result<(), BoxError> {
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let mut output = std::pin::pin!(futures::future::maybe_done(async {
            tokio::join!(record_lines(stdout, journal), record_lines(stderr, journal)).1
        }));
        let status = tokio::select! {
            status = child.wait() => status?,
            () = &mut output => child.wait().await?,
        };
        self.kill_group();
        let _ = tokio::time::timeout(LAST_WORDS, &mut output).await;
        match (status.code(), output.take_output().flatten()) {
            // The supervisor tells a panic from an exit in the same way for a task and for a child.
            (Some(2 | 101), Some(panic)) => std::panic::resume_unwind(Box::new(panic)),
            (Some(101), None) => std::panic::resume_unwind(Box::new("see its log")),
            _ => Err(status.to_string().into()),
        }
    }

    fn kill_group(&self) {
        // The undertaker has not been waited for, so no other group can have its number.
        let _ = Pid::from_raw(self.killer.group()).map(|group| kill_process_group(group, Signal::KILL));
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.kill_group();
    }
}

/// Returns the first line that announces a panic as Go or Rust does, since a stack trace will have buried it.
async fn record_lines(stream: Option<impl AsyncRead + Unpin>, journal: &Journal) -> Option<String> {
    let (mut stream, mut panic) = (BufReader::new(stream?), None);
    loop {
        let mut line = Vec::new();
        let read = (&mut stream).take(LINE_BYTES_MAX).read_until(b'\n', &mut line).await;
        if !read.is_ok_and(|length| length > 0) {
            return panic;
        }
        journal.record(logs::line(&line));
        let text = String::from_utf8_lossy(&line);
        let announced =
            text.strip_prefix("panic: ").or(text.split_once(" panicked ").map(|(_, place)| place));
        panic = panic.or(announced.map(|message| message.trim().to_owned()));
    }
}
