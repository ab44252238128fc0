//! What a program is to the process that runs it: its flags, what they ask of that process, and how it ends.

use std::path::PathBuf;

use futures::future::BoxFuture;
use http::Uri;

use super::ccm::{self, table};
use super::cluster::{self, Cluster};
use super::flags::{self, FlagSet, Values};
use super::host::Host;
use super::leader::{self, LeaseLost};
use super::serving::{Listener, secure_serving};

/// Given a load balancer class, names the objects whose deletion waits for the program.
pub type Unreleased = fn(&Cluster, Option<String>) -> BoxFuture<'_, Result<Vec<String>, cluster::Error>>;

pub struct Program {
    pub name: &'static str,
    /// A file name under which the binary is this program, with no first argument to say so.
    pub alias: Option<&'static str>,
    pub about: &'static str,
    pub flags: FlagSet,
    /// Its own variables, for the help.
    pub environment: &'static str,
    /// The program parses its arguments again, but a mistake should show before anything is opened.
    pub parse: fn(&[String]) -> Result<Command, Error>,
    /// Runs until `host.shutdown` is cancelled. Dropping the future stops all of its work.
    pub run: fn(Host) -> BoxFuture<'static, Result<(), Error>>,
    /// `None` if it holds no Lease and no finalizer.
    pub unreleased: Option<Unreleased>,
}

#[expect(clippy::large_enum_variant, reason = "there is one in each process")]
pub enum Command {
    Print(String),
    Run(Settings),
}

#[derive(Default)]
pub struct Settings {
    pub cluster: ClusterAccess,
    /// Whether the program takes a Lease.
    pub elects: bool,
    pub listeners: Vec<Listener>,
    pub logging: Logging,
}

#[derive(Default)]
pub struct ClusterAccess {
    pub kubeconfig: Option<PathBuf>,
    /// Overrides the API server's address.
    pub server: Option<Uri>,
    pub fallback: Option<Uri>,
}

impl ClusterAccess {
    pub fn by_kubeconfig(values: &Values) -> Self {
        Self { kubeconfig: values.optional(table::KUBECONFIG).map(PathBuf::from), ..Self::default() }
    }
}

#[derive(Default)]
pub struct Logging {
    pub verbosity: u8,
    pub json: bool,
}

/// Why a program ended without being asked to.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad arguments or environment. Starting again will not help.
    #[error("{0}")]
    Usage(String),
    /// Another replica may be leading now, so this one has stopped writing.
    #[error("lost the leader Lease")]
    LeaseLost,
    /// A dry run could not read what it needs.
    #[error("the dry run is incomplete: {0}")]
    DryRun(String),
    #[error("{0}")]
    Unfinished(String),
}

impl Error {
    pub(crate) fn usage(cause: impl ToString) -> Self {
        Self::Usage(cause.to_string())
    }
}

impl From<flags::Error> for Error {
    fn from(error: flags::Error) -> Self {
        Self::usage(error)
    }
}

/// Runs `work` while this replica holds the Lease.
pub async fn lead(
    host: &Host,
    lease: Option<&leader::Settings>,
    work: impl Future<Output = ()>,
) -> Result<(), Error> {
    leader::lead(host, lease, work).await.map(drop).map_err(|LeaseLost| Error::LeaseLost)
}

pub fn parse_cloud_controller_manager(flags: &FlagSet, args: &[String]) -> Result<Command, Error> {
    let values = flags.parse(args)?;
    let options = ccm::Options::read(&values)?;
    // A dry run is often started beside the controller that has the port.
    let serves = !options.dry_run || values.is_given(table::SECURE_PORT);
    Ok(Command::Run(Settings {
        cluster: ClusterAccess {
            kubeconfig: values.optional(table::KUBECONFIG).map(PathBuf::from),
            server: values.optional(table::MASTER).map(master).transpose()?,
            fallback: values.optional(table::FALLBACK_MASTER).map(fallback_master).transpose()?,
        },
        elects: options.leader.is_some(),
        listeners: secure_serving(&values)?.into_iter().filter(|_| serves).collect(),
        logging: Logging {
            verbosity: values.parsed(table::VERBOSITY, "a number from 0 to 255")?,
            json: match values.text(table::LOGGING_FORMAT) {
                "text" => false,
                "json" => true,
                _ => return Err(values.invalid(table::LOGGING_FORMAT, "text or json").into()),
            },
        },
    }))
}

fn fallback_master(text: &str) -> Result<Uri, Error> {
    let problem = "--fallback-master must be an https:// URL without a user or password";
    master(text)
        .ok()
        .filter(|url| url.scheme_str() == Some("https"))
        .ok_or_else(|| Error::Usage(problem.into()))
}

fn master(text: &str) -> Result<Uri, Error> {
    let usable = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https")) && !text.contains('@');
    let problem = "--master must be an http:// or https:// URL without a user or password";
    text.parse().ok().filter(usable).ok_or_else(|| Error::Usage(problem.into()))
}
