//! Runs a program as an operating system process: builds the real [`Host`], and maps its end to an exit status.

mod access;
mod arguments;
mod cluster;
mod endpoints;
mod logging;
mod pre_delete;
mod proxy;
mod roots;
mod signals;
mod transport;
mod unverified;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tracing::{error, info};

use self::access::Reviewer;
pub use self::arguments::program_at;
use self::proxy::Proxies;
use self::signals::Signals;
pub use self::transport::provider_transport;
use crate::runtime::cluster::Cluster;
use crate::runtime::host::{Clock, Host};
use crate::runtime::metrics::Metrics;
use crate::runtime::program::{self, Command, Settings};

/// The exit status of a replica that lost its Lease, which is no fault of its own.
const EXIT_LEASE_LOST: u8 = 3;
const EXIT_USAGE: u8 = 2;
const EXIT_FAILURE: u8 = 1;

const VERSION: &str = env!("CARGO_PKG_VERSION");

type Env = BTreeMap<String, String>;

/// Why the process failed. No message holds a token or password.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Bad arguments, environment or files.
    #[error("{0}")]
    Config(String),
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, #[source] io::Error),
    #[error("cannot {0}: {1}")]
    System(&'static str, #[source] io::Error),
    #[error("stopped without finishing: {0}")]
    Unfinished(&'static str),
    #[error(transparent)]
    Program(#[from] program::Error),
}

impl Failure {
    fn exit_code(&self) -> ExitCode {
        ExitCode::from(match self {
            Self::Config(_) | Self::Program(program::Error::Usage(_)) => EXIT_USAGE,
            Self::Program(program::Error::LeaseLost) => EXIT_LEASE_LOST,
            _ => EXIT_FAILURE,
        })
    }
}

/// The whole of `lbsim-controller`. `args` start with the name of a program.
pub fn main(args: Vec<String>) -> ExitCode {
    let settings = match arguments::parse(&args).map_err(Failure::from) {
        Ok(Command::Run(settings)) => settings,
        Ok(Command::Print(text)) => {
            return match writeln!(io::stdout(), "{}", text.trim_end()) {
                Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                    let _ = writeln!(io::stderr(), "error: cannot write to standard output: {error}");
                    ExitCode::from(EXIT_FAILURE)
                }
                _ => ExitCode::SUCCESS,
            };
        }
        Err(failure) => {
            let _ = writeln!(io::stderr(), "error: {failure}\nSee `lbsim-controller --help`.");
            return failure.exit_code();
        }
    };
    let env = environment();
    logging::install(&settings.logging, &env);
    match block_on(serve(&args[0], &args[1..], settings, env)) {
        Ok(()) => {
            info!("stopped");
            ExitCode::SUCCESS
        }
        Err(failure) => {
            error!("{failure}");
            failure.exit_code()
        }
    }
}

fn block_on(work: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    // With one thread, no task of the program can send another request once `work` has returned.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Failure::System("start the runtime", error))?;
    let result = runtime.block_on(work);
    // Dropping the runtime would wait for a DNS lookup that hangs.
    runtime.shutdown_background();
    result
}

/// Runs the program of this name until `host.shutdown` is cancelled. Dropping the future stops all of its work.
pub async fn run(program: &str, host: Host) -> Result<(), program::Error> {
    (arguments::find(program)?.run)(host).await
}

async fn serve(program: &str, args: &[String], settings: Settings, env: Env) -> Result<(), Failure> {
    let signals = Signals::listen().map_err(|error| Failure::System("handle signals", error))?;
    let host = host(&settings, args, env).await?;
    for endpoints in &settings.listeners {
        tokio::spawn(
            endpoints::listen(endpoints, host.metrics.clone(), Reviewer::new(Cluster::new(&host))).await?,
        );
    }
    info!(program, version = VERSION, "starting");
    let shutdown = host.shutdown.clone();
    tokio::select! { biased;
        reason = signals.supervise(shutdown) => Err(Failure::Unfinished(reason)),
        result = run(program, host) => Ok(result?),
    }
}

#[expect(clippy::disallowed_methods, reason = "this is where the real clock and randomness come in")]
async fn host(settings: &Settings, args: &[String], env: Env) -> Result<Host, Failure> {
    let hostname = hostname::get().map_err(|error| Failure::System("read the host name", error))?;
    let config = cluster::config(&settings.cluster, &Proxies::from_env(&env)?, &env).await?;
    Ok(Host {
        kube: cluster::client(config.clone())?,
        lease_thread: settings.elects.then(|| cluster::lease_thread(config)).transpose()?,
        http: provider_transport(&env)?,
        clock: Clock::new(jiff::Timestamp::now),
        seed: rand::random(),
        hostname: hostname.to_string_lossy().into_owned(),
        args: args.to_vec(),
        env,
        output: Arc::new(print_line),
        shutdown: CancellationToken::new(),
        metrics: Metrics::default(),
    })
}

fn environment() -> Env {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect()
}

/// A variable's value, unless it is unset or empty.
fn variable<'a>(env: &'a Env, name: &str) -> Option<&'a str> {
    env.get(name).map(String::as_str).filter(|value| !value.is_empty())
}

/// Unlike `println!`, survives a reader that has gone away.
fn print_line(line: &str) {
    let _ = writeln!(io::stdout(), "{line}");
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is the provider that kube uses too")]
fn crypto() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
