//! The command line of a binary under test.

use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, io};

use super::child::SUBCOMMAND;

const KUBECONFIG: &str = "{kubeconfig}";
const PORT: &str = "{port}";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the command is empty")]
    Empty,
    #[error("a quote is never closed, or the command ends with a backslash")]
    Quoting,
    #[error("`{0}` is no program; to set a variable, start the command with `env`")]
    Assignment(String),
    #[error("cannot find `{0}` on PATH; for a file in this folder, write `./{0}`")]
    NotOnPath(String),
    #[error("cannot run {0}: {1}")]
    Unusable(String, io::Error),
}

pub struct Program {
    /// Absolute, since it starts in a directory of its own.
    pub(super) path: PathBuf,
    args: Vec<String>,
    latest_pid: AtomicU32,
}

impl Program {
    /// Splits `command` as a POSIX shell would, but expands nothing.
    pub fn parse(command: &str) -> Result<Self, Error> {
        let mut words = shlex::split(command).ok_or(Error::Quoting)?.into_iter();
        let name = words.next().filter(|name| !name.is_empty()).ok_or(Error::Empty)?;
        Self::named(&name, words)
    }

    pub fn named(name: &str, args: impl Iterator<Item = String>) -> Result<Self, Error> {
        Ok(Self { path: find(name)?, args: args.collect(), latest_pid: 0.into() })
    }

    /// Our own controller, treated as anybody's: it keeps its production defaults. `args` begin with its program.
    pub fn ours(args: impl IntoIterator<Item = String>) -> io::Result<Self> {
        let args = [SUBCOMMAND.to_owned()].into_iter().chain(args).collect();
        Ok(Self { path: env::current_exe()?, args, latest_pid: 0.into() })
    }

    /// The process of its latest start, which may have ended since.
    pub fn latest_pid(&self) -> Option<u32> {
        Some(self.latest_pid.load(Ordering::Relaxed)).filter(|pid| *pid != 0)
    }

    pub(super) fn started_as(&self, pid: u32) {
        self.latest_pid.store(pid, Ordering::Relaxed);
    }

    /// Its arguments for one start, with the placeholders filled in.
    pub(super) fn args(&self, kubeconfig: &Path) -> io::Result<Vec<String>> {
        // Held to the end, so that no two are the same.
        let mut ports = Vec::new();
        let mut fill = |arg: &String| {
            let mut arg = arg.clone();
            while arg.contains(PORT) {
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
                arg = arg.replacen(PORT, &listener.local_addr()?.port().to_string(), 1);
                ports.push(listener);
            }
            Ok(arg.replace(KUBECONFIG, &kubeconfig.to_string_lossy()))
        };
        self.args.iter().map(&mut fill).collect()
    }
}

fn find(name: &str) -> Result<PathBuf, Error> {
    if name.split('/').next().is_some_and(|first| first.contains('=')) {
        return Err(Error::Assignment(name.into()));
    }
    if name.contains('/') {
        return executable(Path::new(name)).map_err(|error| Error::Unusable(name.into(), error));
    }
    let folders = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&folders).find_map(|folder| executable(&folder.join(name)).ok());
    found.ok_or_else(|| Error::NotOnPath(name.into()))
}

fn executable(path: &Path) -> io::Result<PathBuf> {
    let metadata = path.metadata()?;
    match metadata.is_file() && metadata.permissions().mode() & 0o111 != 0 {
        true => std::path::absolute(path),
        false => Err(io::Error::other("it is not an executable file")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_split_as_by_a_shell_and_placeholders_are_filled() {
        let program = Program::parse(r#"sh 'a b' "$HOME" --config={kubeconfig} {port},{port}"#).unwrap();
        assert!(program.path.is_absolute());

        let args = program.args(Path::new("/home/a b/kubeconfig")).unwrap();

        assert_eq!(args[..3], ["a b", "$HOME", "--config=/home/a b/kubeconfig"]);
        let ports: Vec<u16> = args[3].split(',').map(|port| port.parse().unwrap()).collect();
        assert_ne!(ports[0], ports[1]);
    }
}
