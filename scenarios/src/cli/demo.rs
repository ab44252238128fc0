//! `lbsim demo`: a live cluster, cloud and controller, with a page to watch them on.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::ValueEnum;
use tempfile::TempDir;

use super::Error;
use super::manifests::parse_provider;
use super::output::{quoted, say, warn};
use super::serving::{self, failed, unwritable};
use crate::cluster::real::{Settings, Source};
use crate::demo::{Caller, Console, Demo, Servers};
use crate::format::Provider;
use crate::report::printable;

/// The first line of each file, by which a later demo knows that it may replace it.
const MARK: &str = "# Written by `lbsim demo`, which removes it when it ends.\n";
const KUBECONFIG: &str = "kubeconfig";
const ENV: &str = "env";

#[derive(clap::Args)]
pub struct Args {
    /// cloudscale, equinix or paperlb
    #[arg(long, value_name = "PROVIDER", default_value = "cloudscale", value_parser = parse_provider)]
    provider: Provider,
    /// The page's address; port 0 picks a free one. Beyond loopback, the page takes a token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", value_parser = serving::parse_address)]
    listen: SocketAddr,
    /// Write `kubeconfig` and `env` into this folder [default: a temporary one]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Put a real cluster behind it [default: one in memory]
    #[arg(long, value_enum)]
    cluster: Option<Cluster>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Cluster {
    /// Real etcd, kube-apiserver and kube-controller-manager, from KUBEBUILDER_ASSETS or PATH
    Local,
    /// A kind cluster that lbsim creates and deletes
    Kind,
}

pub fn run(args: Args) -> Result<(), Error> {
    let (runtime, stop) = serving::start()?;
    let folder = Folder::open(args.dir.as_deref())?;
    let (caller, calls) = Caller::new();
    let page = runtime.block_on(serving::listen(args.listen))?;
    let servers = runtime.block_on(Servers::open(page, &caller)).map_err(failed("serve"))?;
    let cluster = args.cluster.map(|cluster| {
        warn("Starting the cluster...");
        let source = match cluster {
            Cluster::Local => Source::Local,
            Cluster::Kind => Source::Kind,
        };
        Settings { source, rbac: None }
    });
    let kubectl = format!("kubectl --kubeconfig {}", quoted(&folder.file(KUBECONFIG)));
    let terminal = Terminal { provider: args.provider, servers: &servers, folder: &folder };
    let demo = Demo::new(args.provider, kubectl, &terminal, caller);
    demo.run(&runtime, cluster.as_ref(), calls, &stop).map_err(Error::Environment)
}

struct Terminal<'a> {
    provider: Provider,
    servers: &'a Servers,
    folder: &'a Folder,
}

impl Console for Terminal<'_> {
    fn ready(&self, commands: &[String]) -> Result<(), String> {
        let Self { provider, servers, folder } = self;
        let (page, kubeconfig) = (&servers.page_url, folder.file(KUBECONFIG));
        let own = [("KUBECONFIG", kubeconfig.clone()), ("LBSIM_DEMO_URL", page.clone())];
        let env = serving::exports(
            own.into_iter().chain(serving::client_variables(*provider, servers.cloud.url())),
        );
        for (name, text) in [(KUBECONFIG, format!("{:#}\n", servers.kubeconfig)), (ENV, env)] {
            let written = serving::write_whole(&folder.path, name, &format!("{MARK}{text}"));
            written.map_err(|error| unwritable(&folder.path)(error).to_string())?;
        }
        let commands = commands.join("\n  ");
        say(&printable(&format!(
            "A cluster, a fake {provider} and the controller are running. Ctrl-C ends them.\n\n  \
             Page        {page}\n  Kubeconfig  {kubeconfig}\n\nTry, in another terminal:\n\n  {commands}\n\n\
             A Service's external address is made up, so each TCP port gets a local one:"
        )));
        Ok(())
    }

    fn say(&self, line: &str) {
        say(line);
    }
}

/// Its two files are removed when it is dropped, as they lead nowhere after that.
struct Folder {
    path: PathBuf,
    _temporary: Option<TempDir>,
}

impl Folder {
    fn open(given: Option<&Path>) -> Result<Self, Error> {
        let Some(given) = given else {
            let made = tempfile::Builder::new().prefix("lbsim-demo-").tempdir();
            let made = made.map_err(failed("make a temporary folder"))?;
            return Ok(Self { path: made.path().into(), _temporary: Some(made) });
        };
        let path =
            fs::create_dir_all(given).and_then(|()| std::path::absolute(given)).map_err(unwritable(given))?;
        for file in [ENV, KUBECONFIG].map(|name| path.join(name)) {
            match fs::read(&file) {
                // A script that waits for the file must not take the last demo's.
                Ok(text) if text.starts_with(MARK.as_bytes()) => {
                    fs::remove_file(&file).map_err(unwritable(given))?
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                _ => {
                    let file = file.display();
                    return Err(Error::Usage(format!(
                        "{file} is not a demo's, and would be lost: choose another --dir"
                    )));
                }
            }
        }
        tempfile::tempfile_in(&path).map_err(unwritable(given))?;
        Ok(Self { path, _temporary: None })
    }

    fn file(&self, name: &str) -> String {
        self.path.join(name).display().to_string()
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        for name in [ENV, KUBECONFIG] {
            // It is missing if the demo never got ready.
            let _ = fs::remove_file(self.path.join(name));
        }
    }
}
