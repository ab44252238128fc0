//! The flags that say where runs take place, what is under test there, and how it is judged.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::ValueEnum;
use lbsim_fakecloud::real::packets;

use super::Error;
use crate::cluster::real::{KindOptions, Settings, Source};
use crate::format;
use crate::launcher::{Program, Subject};
use crate::model::checks::STEP;
use crate::model::duration::{self, Human};
use crate::model::quoted;
use crate::providers::{self, Registry, companion};
use crate::runner::{Setup, Testbed, Windows, default_jobs};

const RBAC_KINDS: [&str; 5] = ["ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"];

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Where to run [default: sim; local with --packets or another controller; kind with --context or --kind-*]
    #[arg(long, value_enum)]
    cluster: Option<Cluster>,
    /// Use the existing kind cluster of this kubeconfig context
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    context: Option<String>,
    /// The node image of the kind cluster that lbsim creates
    #[arg(long, value_name = "IMAGE", conflicts_with = "context", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    kind_image: Option<String>,
    /// kind's configuration file for the cluster that lbsim creates
    #[arg(long, value_name = "FILE", conflicts_with = "context")]
    kind_config: Option<PathBuf>,
    /// Send real packets through haproxy, nginx and kube-proxy, in network namespaces; needs `local` and root
    #[arg(long)]
    packets: bool,
    /// On a real cluster, run the controller as the ServiceAccount in this manifest, with only its roles
    #[arg(long, value_name = "FILE")]
    rbac: Option<PathBuf>,
    /// How many runs at once; each takes a control plane on `local` [default: the number of cores; 1 on kind]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// Test this program in place of lbsim's controller. Quote as for a shell; {kubeconfig} and {port} are filled in
    #[arg(long, value_name = "COMMAND", value_parser = Other::parse)]
    controller: Option<Other>,
    #[arg(help = format!("Test this program in place of lbsim's {}", companion::TITLE))]
    #[arg(long = companion::COMMAND_FLAG, value_name = "COMMAND", value_parser = Other::parse)]
    companion_command: Option<Other>,
    /// How long without a write counts as settled [default: 5s; 1s for lbsim's controller on a real cluster]
    #[arg(long, value_name = "TIME", value_parser = time)]
    settle_window: Option<Duration>,
    /// How long the `quiet` check watches [default: two resync periods; 10s for another program]
    #[arg(long, value_name = "TIME", value_parser = time)]
    quiet_window: Option<Duration>,
    /// How long a step may wait, unless it says [default: 15m; 2m on a real cluster]
    #[arg(long, value_name = "TIME", value_parser = time)]
    within: Option<Duration>,
    /// Let these checks fail without failing the run; every report says so
    #[arg(long, value_name = "CHECK,...", value_parser = waivable, value_delimiter = ',')]
    waive: Vec<&'static str>,
}

#[derive(Clone)]
struct Other {
    as_typed: String,
    program: Arc<Program>,
}

impl Other {
    fn parse(command: &str) -> Result<Self, String> {
        let program = Program::parse(command).map_err(|error| error.to_string())?;
        Ok(Self { as_typed: command.into(), program: program.into() })
    }
}

pub fn cluster_settings(source: Source, rbac: Option<Vec<serde_json::Value>>) -> Settings {
    Settings { source, rbac, definitions: providers::ALL.iter().flat_map(|own| own.definitions()).collect() }
}

pub fn time(text: &str) -> Result<Duration, String> {
    duration::parse(text).map_err(|error| format!("{error}; {}", error.help))
}

fn waivable(word: &str) -> Result<&'static str, String> {
    let checks = &providers::vocabulary().checks;
    match checks.iter().find(|check| **check == word) {
        Some(&STEP) => Err("a scenario's own steps cannot be waived".into()),
        Some(check) => Ok(check),
        None => Err(crate::model::suggest(word, checks)),
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Cluster {
    /// In memory, in simulated time
    Sim,
    /// Real etcd, kube-apiserver and kube-controller-manager, from KUBEBUILDER_ASSETS or PATH
    Local,
    /// A kind cluster that lbsim creates and deletes, or the one that --context names
    Kind,
}

impl Args {
    pub fn open(&self) -> Result<Testbed, Error> {
        self.open_keeping(false)
    }

    /// With `keeps_failed`, a real cluster is left up after a run that fails on it.
    pub fn open_keeping(&self, keeps_failed: bool) -> Result<Testbed, Error> {
        let usage = |text: &str| Err(Error::Usage(text.into()));
        let source = match (self.cluster(), &self.context) {
            (Cluster::Sim | Cluster::Kind, _) if self.packets => {
                return usage("--packets goes with --cluster local");
            }
            (Cluster::Kind, _) if self.jobs() > 1 => {
                return usage("a kind cluster takes one run at a time: drop --jobs");
            }
            (Cluster::Kind, Some(context)) => Source::Context(context.clone()),
            (Cluster::Kind, None) => {
                Source::Kind(KindOptions { image: self.kind_image.clone(), config: self.kind_config.clone() })
            }
            _ if self.has_kind_options() => {
                return usage("--kind-image and --kind-config go with --cluster kind");
            }
            (_, Some(_)) => return usage("--context goes with --cluster kind"),
            (Cluster::Local, None) => Source::Local,
            (Cluster::Sim, None) if self.has_other() => {
                return usage("another program cannot run in simulated time: use --cluster local");
            }
            (Cluster::Sim, None) if self.rbac.is_some() || keeps_failed => {
                return usage("--rbac and --keep need a real cluster: add --cluster local");
            }
            (Cluster::Sim, None) => return Ok(Testbed::Simulated),
        };
        if self.packets {
            packets::Programs::find().map_err(|error| Error::Environment(error.to_string()))?;
        }
        let settings = cluster_settings(source, self.read_rbac()?);
        Testbed::real(settings, keeps_failed).map_err(|error| Error::Environment(error.to_string()))
    }

    pub fn jobs(&self) -> usize {
        self.jobs
            .map_or_else(|| if self.cluster() == Cluster::Kind { 1 } else { default_jobs() }, usize::from)
    }

    pub fn setup(&self) -> Setup {
        let subject = |other: &Option<Other>| {
            other.as_ref().map_or(Subject::Bundled, |other| Subject::Command(other.program.clone()))
        };
        let mut waived = self.waive.clone();
        waived.sort_unstable();
        waived.dedup();
        Setup {
            controller: subject(&self.controller),
            catalog: &Registry,
            companion: subject(&self.companion_command),
            windows: Windows { settle: self.settle_window, quiet: self.quiet_window, within: self.within },
            waived,
            sends_packets: self.packets,
        }
    }

    /// What a replay must repeat, each flag after a space.
    pub fn replay_flags(&self) -> String {
        let cluster = self.cluster.and_then(|cluster| cluster.to_possible_value());
        let typed = |other: &Option<Other>| other.as_ref().map(|other| other.as_typed.clone());
        let time = |time: Option<Duration>| time.map(|time| Human(time).to_string());
        let flags = [
            ("cluster", cluster.map(|cluster| cluster.get_name().to_owned())),
            ("context", self.context.clone()),
            ("kind-image", self.kind_image.clone()),
            ("kind-config", self.kind_config.as_ref().map(|path| path.display().to_string())),
            ("rbac", self.rbac.as_ref().map(|path| path.display().to_string())),
            ("controller", typed(&self.controller)),
            (companion::COMMAND_FLAG, typed(&self.companion_command)),
            ("settle-window", time(self.settle_window)),
            ("quiet-window", time(self.quiet_window)),
            ("within", time(self.within)),
            ("waive", Some(self.waive.join(",")).filter(|checks| !checks.is_empty())),
        ];
        let flags =
            flags.into_iter().filter_map(|(flag, value)| Some(format!(" --{flag} {}", quoted(&value?))));
        flags.chain(self.packets.then(|| " --packets".into())).collect()
    }

    fn cluster(&self) -> Cluster {
        self.cluster.unwrap_or(match self.context {
            Some(_) => Cluster::Kind,
            None if self.has_kind_options() => Cluster::Kind,
            None if self.has_other() || self.packets => Cluster::Local,
            None => Cluster::Sim,
        })
    }

    fn has_kind_options(&self) -> bool {
        self.kind_image.is_some() || self.kind_config.is_some()
    }

    fn has_other(&self) -> bool {
        self.controller.is_some() || self.companion_command.is_some()
    }

    /// A whole install manifest will do: its workloads are left out.
    fn read_rbac(&self) -> Result<Option<Vec<serde_json::Value>>, Error> {
        let Some(path) = &self.rbac else { return Ok(None) };
        let mut objects = format::load_manifests(path)?;
        objects.retain(|object| RBAC_KINDS.iter().any(|kind| object["kind"] == *kind));
        match objects.iter().filter(|object| object["kind"] == "ServiceAccount").count() {
            1 => Ok(Some(objects)),
            count => Err(Error::Usage(format!(
                "{} must hold one ServiceAccount, and holds {count}",
                path.display()
            ))),
        }
    }
}
