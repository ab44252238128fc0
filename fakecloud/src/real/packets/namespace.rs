//! A network namespace without a name. It ends with its last process and descriptor, so nothing can leave it behind.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

pub struct Namespace(File);

impl Namespace {
    pub fn new() -> io::Result<Self> {
        on_a_thread(|| system::unshare().and_then(|()| File::open("/proc/thread-self/ns/net")).map(Self))
    }

    /// Sockets and processes that `work` makes are in this namespace, and stay there.
    pub fn within<T: Send>(&self, work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
        on_a_thread(|| system::enter(&self.0).and_then(|()| work()))
    }

    /// Takes names under `/proc/sys/net`, all of which are the namespace's own.
    pub fn set(&self, settings: &[(&str, &str)]) -> io::Result<()> {
        let write = |(name, value): &(&str, &str)| fs::write(Path::new("/proc/sys/net").join(name), value);
        self.within(|| settings.iter().try_for_each(write))
    }

    /// Runs lines such as `address add ...`, and stops at the first that fails.
    pub fn run_ip(&self, ip: &Path, options: &[&str], lines: &[String]) -> io::Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        let mut command = Command::new(ip);
        command
            .args(options)
            .args(["-batch", "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        let mut child = self.within(|| command.spawn())?;
        let written = child.stdin.take().map_or(Ok(()), |mut input| writeln!(input, "{}", lines.join("\n")));
        let output = child.wait_with_output()?;
        match output.status.success() {
            true => written,
            false => {
                Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().replace('\n', "; ")))
            }
        }
    }

    /// How a child process names it.
    pub fn path(&self) -> PathBuf {
        use std::os::fd::AsRawFd;
        format!("/proc/{}/fd/{}", std::process::id(), self.0.as_raw_fd()).into()
    }
}

/// A namespace belongs to a thread, and this one ends with its work.
fn on_a_thread<T: Send>(work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
    thread::scope(|scope| scope.spawn(work).join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsFd;

    use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space};

    #[expect(deprecated, reason = "it is unsound only with the flag for file descriptors")]
    pub fn unshare() -> io::Result<()> {
        Ok(rustix::thread::unshare(UnshareFlags::NEWNET)?)
    }

    pub fn enter(namespace: &File) -> io::Result<()> {
        Ok(move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network))?)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;

    pub fn unshare() -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn enter(_: &std::fs::File) -> io::Result<()> {
        unshare()
    }
}
