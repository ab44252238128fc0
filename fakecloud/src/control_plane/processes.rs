//! Child processes and their directory, neither of which outlives this process.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::Error;
use super::undertaker::{Undertaker, kill};

const LOG_LINES_QUOTED: usize = 20;
const LOG_LINE_CHARS_MAX: usize = 400;

pub struct Processes {
    children: Vec<(&'static str, Child)>,
    directory: TempDir,
    /// The children join its process group, which it kills.
    killer: Undertaker,
    _sweeper: Undertaker,
}

impl Processes {
    pub fn new() -> Result<Self, Error> {
        let directory = Undertaker::private_directory("lbsim-control-plane-")?;
        Ok(Self {
            children: Vec::new(),
            killer: Undertaker::of_its_group()?,
            _sweeper: Undertaker::of_directory(directory.path())?,
            directory,
        })
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// The child gets no environment, so no proxy setting or `ETCD_` variable steers it.
    pub fn spawn(&mut self, name: &'static str, program: &Path, arguments: &[String]) -> Result<(), Error> {
        let spawn = || {
            let log = File::create(self.log_path(name))?;
            let mut command = Command::new(program);
            command.args(arguments).env_clear().current_dir(self.directory());
            command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
            command.process_group(self.killer.group()).spawn()
        };
        let child = spawn().map_err(Error::io(format!("start {}", program.display())))?;
        self.children.push((name, child));
        Ok(())
    }

    /// Lets the children and their directory outlive this process. Returns the shell command that ends the children.
    pub fn detach(&mut self) -> String {
        self.children.clear();
        self.directory.disable_cleanup(true);
        format!("kill -s KILL -- -{}", self.killer.group())
    }

    pub fn check_running(&mut self) -> Result<(), Error> {
        let ended = self.children.iter_mut().find_map(|(name, child)| Some((*name, child.try_wait().ok()??)));
        ended.map_or(Ok(()), |(name, status)| Err(self.failure(name, format!("ended ({status})"))))
    }

    pub fn failure(&self, program: &'static str, problem: String) -> Error {
        let log = fs::read(self.log_path(program)).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let skipped = log.lines().count().saturating_sub(LOG_LINES_QUOTED);
        let shorten = |line: &str| line.chars().take(LOG_LINE_CHARS_MAX).collect::<String>();
        Error::Failed {
            program,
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
        let mut processes = Processes::new().unwrap();
        processes.spawn("sleeper", Path::new("/bin/sleep"), &["30".into()]).unwrap();

        // Waiting first closes a child's input, which is all that the kernel does for a killed process.
        processes.killer.0.wait().unwrap();
        processes._sweeper.0.wait().unwrap();

        assert_eq!(processes.children[0].1.wait().unwrap().signal(), Some(9));
        assert!(!processes.directory().exists());
    }
}
