//! One haproxy and one nginx, which play all load balancers and are reloaded as those change.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use rustix::process::Signal;
use tokio::time::{Instant, sleep};

use super::client::exchange;
use super::namespace::Namespace;
use super::{Programs, haproxy, nginx};
use crate::model::cloud::Protocol;
use crate::model::layout::{Frontend, Layout};
use crate::real::process::{Error, Processes};

const RELOAD_WITHIN: Duration = Duration::from_secs(30);
const SIGNAL_PERIOD: Duration = Duration::from_millis(300);
const POLL_PERIOD: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Haproxy,
    Nginx,
}

pub struct Proxy {
    kind: Kind,
    program: PathBuf,
    loaded: Vec<Frontend>,
    reloads: u64,
}

impl Proxy {
    pub fn both(programs: &Programs) -> [Self; 2] {
        [(Kind::Haproxy, &programs.haproxy), (Kind::Nginx, &programs.nginx)].map(|(kind, program)| Self {
            kind,
            program: program.clone(),
            loaded: Vec::new(),
            reloads: 0,
        })
    }

    /// Returns once its share of the frontends is in force, and says whether that was a change.
    pub async fn follow(
        &mut self,
        layout: &Layout,
        host: &Namespace,
        processes: &mut Processes,
    ) -> Result<bool, Error> {
        // haproxy cannot balance UDP.
        let is_own = |frontend: &&Frontend| {
            (self.kind == Kind::Nginx) == (layout.is_nginx || frontend.protocol == Protocol::Udp)
        };
        let wanted = Vec::from_iter(layout.frontends.iter().filter(is_own).cloned());
        if wanted == self.loaded {
            return Ok(false);
        }
        let (marker, directory) = (format!("reload-{}-done", self.reloads), processes.directory().to_owned());
        let (name, text, arguments, reload) = match self.kind {
            Kind::Haproxy => {
                let state = ask(host, haproxy::ADMIN, "show servers state\n").await;
                fs::write(directory.join(haproxy::STATE_FILE), state)
                    .map_err(Error::io("save haproxy's state"))?;
                ("haproxy", haproxy::configuration(&wanted, &marker), "-W -db -f haproxy.conf", Signal::USR2)
            }
            Kind::Nginx => {
                let text = nginx::configuration(&self.program, &wanted, &marker);
                ("nginx", text, "-e stderr -p . -c nginx.conf", Signal::HUP)
            }
        };
        fs::write(directory.join(format!("{name}.conf")), text)
            .map_err(Error::io(format!("configure {name}")))?;
        if self.reloads == 0 {
            let arguments = Vec::from_iter(arguments.split(' ').map(String::from));
            host.within(|| Ok(processes.spawn(name, &self.program, &arguments)))
                .map_err(Error::io("enter a namespace"))??;
        } else {
            processes.signal(name, reload)?;
        }
        (self.loaded, self.reloads) = (wanted, self.reloads + 1);
        let (admin, question) =
            if self.kind == Kind::Nginx { (nginx::ADMIN, "") } else { (haproxy::ADMIN, "show info\n") };
        let (deadline, mut signalled) = (Instant::now() + RELOAD_WITHIN, Instant::now());
        while !ask(host, admin, question).await.contains(&marker) {
            if Instant::now() > deadline || !processes.is_running(name) {
                return Err(processes.failure(name, "did not take its configuration".into()));
            }
            // haproxy ignores a signal that comes while it finishes the last reload. One at its start would kill it.
            if self.reloads > 1 && signalled.elapsed() > SIGNAL_PERIOD {
                processes.signal(name, reload)?;
                signalled = Instant::now();
            }
            sleep(POLL_PERIOD).await;
        }
        Ok(true)
    }
}

/// No answer is an empty one.
async fn ask(host: &Namespace, admin: SocketAddr, question: &str) -> String {
    exchange(host, admin, question).await.unwrap_or_default()
}
