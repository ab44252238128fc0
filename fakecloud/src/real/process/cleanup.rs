//! Cleaning up after this process, however it ends.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::Error;

/// A shell that runs a command when its standard input closes, as it does however this process ends.
pub struct CleanupGuard(pub(super) Child);

impl CleanupGuard {
    /// Kills whatever has joined its [`group`](Self::group).
    pub fn of_its_group() -> Result<Self, Error> {
        Self::spawn("kill -s KILL 0", Path::new(""))
    }

    /// Removes `directory`, once those that write to it have been killed.
    pub fn of_directory(directory: &Path) -> Result<Self, Error> {
        Self::spawn(r#"sleep 1; rm -rf "$1""#, directory)
    }

    /// A temporary directory that is fit to hold credentials.
    pub fn private_directory(prefix: &str) -> Result<TempDir, Error> {
        let directory =
            tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(0o700)).tempdir();
        directory.map_err(Error::io("create a temporary directory"))
    }

    /// It leads a process group of its own, which the terminal's Ctrl-C does not reach.
    pub fn group(&self) -> i32 {
        self.0.id().cast_signed()
    }

    fn spawn(command: &str, directory: &Path) -> Result<Self, Error> {
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(format!("read -r _; {command}")).arg("lbsim-cleanup").arg(directory);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        shell.spawn().map(Self).map_err(Error::io("start /bin/sh"))
    }
}

impl Drop for CleanupGuard {
    fn drop(&mut self) {
        kill(&mut self.0);
    }
}

pub(super) fn kill(child: &mut Child) {
    if child.kill().is_ok() {
        let _ = child.wait();
    }
}
