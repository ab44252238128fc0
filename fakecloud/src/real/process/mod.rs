//! Child processes and their directory, neither of which outlives this process.

mod cleanup;

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, io};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::TempDir;

pub use self::cleanup::CleanupGuard;
use self::cleanup::kill;

const LOG_LINES_QUOTED: usize = 20;
const LOG_LINE_CHARS_MAX: usize = 400;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{program} {problem}; the end of its log:\n{log}")]
    Failed { program: String, problem: String, log: String },
    #[error("cannot {action}: {source}")]
    Io { action: String, source: io::Error },
}

impl Error {
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { action: action.into(), source }
    }
}

/// Where programs are looked for.
pub(crate) fn search_path() -> Vec<PathBuf> {
    let assets = env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
    assets.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())).collect()
}

/// The programs' absolute paths, as children run in another directory, or the names of those that are missing.
pub(crate) fn locate<const N: usize>(
    names: [&'static str; N],
    directories: &[PathBuf],
) -> Result<[PathBuf; N], Vec<&'static str>> {
    let is_executable = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let found = names.map(|name| {
        directories
            .iter()
            .filter_map(|directory| path::absolute(directory.join(name)).ok())
            .find(is_executable)
    });
    let missing = Vec::from_iter(
        names.into_iter().zip(&found).filter(|(_, path)| path.is_none()).map(|(name, _)| name),
    );
    if missing.is_empty() { Ok(found.map(Option::unwrap_or_default)) } else { Err(missing) }
}

pub(crate) struct Processes {
    children: Vec<(String, Child)>,
    directory: TempDir,
    /// The children join its process group, which it kills, and with them their own.
    killer: CleanupGuard,
    _sweeper: CleanupGuard,
}

impl Processes {
    /// `prefix` begins the directory's name.
    pub fn new(prefix: &str) -> Result<Self, Error> {
        let directory = CleanupGuard::private_directory(prefix)?;
        Ok(Self {
            children: Vec::new(),
            killer: CleanupGuard::of_its_group()?,
            _sweeper: CleanupGuard::of_directory(directory.path())?,
            directory,
        })
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// The child gets no environment but the PATH, so no proxy setting or `ETCD_` variable steers it.
    pub fn spawn(&mut self, name: &str, program: &Path, arguments: &[String]) -> Result<(), Error> {
        let spawn = || {
            let log = File::create(self.log_path(name))?;
            let path = search_path().into_iter().filter_map(|directory| path::absolute(directory).ok());
            let mut command = Command::new(program);
            command.args(arguments).current_dir(self.directory());
            command.env_clear().env("PATH", env::join_paths(path).map_err(io::Error::other)?);
            command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
            command.process_group(self.killer.group()).spawn()
        };
        let child = spawn().map_err(Error::io(format!("start {}", program.display())))?;
        self.children.push((name.into(), child));
        Ok(())
    }

    pub fn signal(&self, name: &str, signal: Signal) -> Result<(), Error> {
        let mut named = self.children.iter().filter(|(own, _)| own == name);
        let sent = named.try_for_each(|(_, child)| kill_process(Pid::from_child(child), signal));
        sent.map_err(|errno| Error::io(format!("signal {name}"))(errno.into()))
    }

    pub fn stop(&mut self, name: &str) {
        self.children.extract_if(.., |(own, _)| own == name).for_each(|(_, mut child)| kill(&mut child));
    }

    pub fn is_running(&mut self, name: &str) -> bool {
        self.children.iter_mut().any(|(own, child)| own == name && matches!(child.try_wait(), Ok(None)))
    }

    /// Also kills the children's children.
    pub fn kill_group(&self) {
        let _ = kill_process_group(Pid::from_child(&self.killer.0), Signal::KILL);
    }

    /// Lets the children and their directory outlive this process. Returns the shell command that ends the children.
    pub fn detach(&mut self) -> String {
        self.children.clear();
        self.directory.disable_cleanup(true);
        format!("kill -s KILL -- -{}", self.killer.group())
    }

    pub fn check_running(&mut self) -> Result<(), Error> {
        let ended =
            self.children.iter_mut().find_map(|(name, child)| Some((name.clone(), child.try_wait().ok()??)));
        ended.map_or(Ok(()), |(name, status)| Err(self.failure(&name, format!("ended ({status})"))))
    }

    pub fn failure(&self, program: &str, problem: String) -> Error {
        let log = fs::read(self.log_path(program)).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let skipped = log.lines().count().saturating_sub(LOG_LINES_QUOTED);
        let shorten = |line: &str| line.chars().take(LOG_LINE_CHARS_MAX).collect::<String>();
        Error::Failed {
            program: program.into(),
            problem,
            log: log.lines().skip(skipped).map(shorten).collect::<Vec<_>>().join("\n"),
        }
    }

    fn log_path(&self, name: &str) -> PathBuf {
        self.directory().join(format!("{name}.log"))
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        // Nothing here is worth saving, and a graceful stop can take a minute while a watch is open.
        self.children.iter_mut().rev().for_each(|(_, child)| kill(child));
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[test]
    fn children_and_directory_go_when_this_process_dies() {
        let mut processes = Processes::new("lbsim-test-").unwrap();
        processes.spawn("sleeper", Path::new("/bin/sleep"), &["30".into()]).unwrap();

        // Waiting first closes a child's input, which is all that the kernel does for a killed process.
        processes.killer.0.wait().unwrap();
        processes._sweeper.0.wait().unwrap();

        assert_eq!(processes.children[0].1.wait().unwrap().signal(), Some(9));
        assert!(!processes.directory().exists());
    }
}
