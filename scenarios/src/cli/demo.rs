//! `lbsim demo`: a live cluster, cloud and controller, with a page to watch them on.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::ValueEnum;

use super::Error;
use super::cluster::cluster_settings;
use super::folder::Folder;
use super::output::{say, warn};
use super::serving::{self, failed};
use crate::cluster::real::{KindOptions, Source};
use crate::demo::{Caller, Console, Demo, Servers};
use crate::model::{ProviderName, listed, printable, quoted};
use crate::providers;

const KUBECONFIG: &str = "kubeconfig";
const ENV: &str = "env";

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = listed(providers::vocabulary().provider_names()))]
    #[arg(long, value_name = "PROVIDER", default_value = providers::ALL[0].name().0, value_parser = super::manifests::provider)]
    provider: ProviderName,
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
    let folder = Folder::open(args.dir.as_deref(), [KUBECONFIG, ENV])?;
    let (caller, calls) = Caller::new();
    let page = runtime.block_on(serving::listen(args.listen))?;
    let servers = runtime.block_on(Servers::open(page, &caller)).map_err(failed("serve"))?;
    let cluster = args.cluster.map(|cluster| {
        warn("Starting the cluster...");
        let source = match cluster {
            Cluster::Local => Source::Local,
            Cluster::Kind => Source::Kind(KindOptions::default()),
        };
        cluster_settings(source, None)
    });
    let kubectl = format!("kubectl --kubeconfig {}", quoted(&folder.file(KUBECONFIG)));
    let terminal = Terminal { provider: args.provider, servers: &servers, folder: &folder };
    let demo = Demo::new(args.provider, kubectl, &terminal, caller);
    demo.run(&runtime, cluster.as_ref(), calls, &stop).map_err(Error::Environment)
}

struct Terminal<'a> {
    provider: ProviderName,
    servers: &'a Servers,
    folder: &'a Folder,
}

impl Console for Terminal<'_> {
    fn ready(&self, commands: &[String]) -> Result<(), String> {
        let Self { provider, servers, folder } = self;
        let (page, kubeconfig) = (&servers.page_url, folder.file(KUBECONFIG));
        let own = [("KUBECONFIG", kubeconfig.clone()), ("LBSIM_DEMO_URL", page.clone())];
        let env = serving::exports(
            own.into_iter().chain((providers::find(*provider).fake().client_variables)(servers.cloud.url())),
        );
        folder.write([&format!("{:#}\n", servers.kubeconfig), &env]).map_err(|error| error.to_string())?;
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
