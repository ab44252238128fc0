//! The flags that say where runs take place.

use std::path::PathBuf;

use clap::ValueEnum;

use super::Error;
use super::output::quoted;
use crate::cluster::real::{Settings, Source};
use crate::format;
use crate::runner::{Testbed, default_jobs};

const RBAC_KINDS: [&str; 5] = ["ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"];

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Where to run [default: sim, or kind with --context]
    #[arg(long, value_enum)]
    cluster: Option<Cluster>,
    /// Use the existing kind cluster of this kubeconfig context
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    context: Option<String>,
    /// On a real cluster, run the controller as the ServiceAccount in this manifest, with only its roles
    #[arg(long, value_name = "FILE")]
    rbac: Option<PathBuf>,
    /// How many runs at once; each takes a control plane on `local` [default: the number of cores; 1 on kind]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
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
            (Cluster::Kind, _) if self.jobs() > 1 => {
                return usage("a kind cluster takes one run at a time: drop --jobs");
            }
            (Cluster::Kind, Some(context)) => Source::Context(context.clone()),
            (Cluster::Kind, None) => Source::Kind,
            (_, Some(_)) => return usage("--context goes with --cluster kind"),
            (Cluster::Local, None) => Source::Local,
            (Cluster::Sim, None) if self.rbac.is_some() || keeps_failed => {
                return usage("--rbac and --keep need a real cluster: add --cluster local");
            }
            (Cluster::Sim, None) => return Ok(Testbed::Simulated),
        };
        let settings = Settings { source, rbac: self.read_rbac()? };
        Testbed::real(settings, keeps_failed).map_err(|error| Error::Environment(error.to_string()))
    }

    pub fn jobs(&self) -> usize {
        self.jobs
            .map_or_else(|| if self.cluster() == Cluster::Kind { 1 } else { default_jobs() }, usize::from)
    }

    /// What a replay must repeat, each flag after a space.
    pub fn replay_flags(&self) -> String {
        let cluster = self.cluster.and_then(|cluster| cluster.to_possible_value());
        let flags = [
            ("cluster", cluster.map(|cluster| cluster.get_name().to_owned())),
            ("context", self.context.clone()),
            ("rbac", self.rbac.as_ref().map(|path| path.display().to_string())),
        ];
        flags.into_iter().filter_map(|(flag, value)| Some(format!(" --{flag} {}", quoted(&value?)))).collect()
    }

    fn cluster(&self) -> Cluster {
        self.cluster.unwrap_or(if self.context.is_some() { Cluster::Kind } else { Cluster::Sim })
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
