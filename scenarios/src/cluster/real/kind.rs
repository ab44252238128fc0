//! A kind cluster of our own. The user's kubeconfig is never read or written.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "cannot find `kind` on PATH; see https://kind.sigs.k8s.io, or use `--cluster local`, which needs no containers"
    )]
    Missing,
    #[error("cannot run kind: {0}")]
    Io(#[from] io::Error),
    #[error("`kind create cluster` failed:\n{0}")]
    Failed(String),
}

/// What replaces kind's own defaults.
#[derive(Clone, Default)]
pub struct KindOptions {
    pub image: Option<String>,
    pub config: Option<PathBuf>,
}

/// Deleted when dropped, also if creating it failed or was interrupted halfway.
pub struct KindCluster {
    name: String,
    directory: TempDir,
    /// The process group of a `kind create` that has yet to end.
    creating: Option<Pid>,
    is_kept: bool,
}

impl KindCluster {
    pub async fn create(options: &KindOptions) -> Result<Self, Error> {
        let directory = tempfile::Builder::new().prefix("lbsim-").tempdir()?;
        let name = directory.path().file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let mut cluster = Self { name, directory, creating: None, is_kept: false };
        let mut create = tokio::process::Command::from(cluster.command("create"));
        if let Some(image) = &options.image {
            create.arg("--image").arg(image);
        }
        if let Some(config) = &options.config {
            create.arg("--config").arg(config);
        }
        let child =
            create.args(["--wait", "5m"]).stderr(Stdio::piped()).spawn().map_err(|error| {
                match error.kind() {
                    io::ErrorKind::NotFound => Error::Missing,
                    _ => Error::Io(error),
                }
            })?;
        cluster.creating = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let output = child.wait_with_output().await?;
        cluster.creating = None;
        match output.status.success() {
            true => Ok(cluster),
            false => Err(Error::Failed(String::from_utf8_lossy(&output.stderr).trim().into())),
        }
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.directory.path().join("kubeconfig")
    }

    /// Keeps the cluster, and returns the command that deletes it.
    pub fn detach(mut self) -> String {
        self.is_kept = true;
        self.directory.disable_cleanup(true);
        format!("kind delete cluster --name {}", self.name)
    }

    /// In a process group of its own, so that Ctrl-C cannot stop a deletion.
    fn command(&self, verb: &str) -> Command {
        let mut command = Command::new("kind");
        command.args([verb, "cluster", "--name", &self.name, "--kubeconfig"]).arg(self.kubeconfig());
        command.stdin(Stdio::null()).stdout(Stdio::null()).process_group(0);
        command
    }
}

impl Drop for KindCluster {
    fn drop(&mut self) {
        if let Some(group) = self.creating {
            let _ = kill_process_group(group, Signal::KILL);
        }
        if !self.is_kept {
            // kind reports its own failure on standard error.
            let _ = self.command("delete").arg("--quiet").status();
        }
    }
}
