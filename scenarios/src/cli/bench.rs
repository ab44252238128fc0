//! `lbsim bench`.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::Error;
use super::cluster::{self, time};
use super::manifests::{parse_pair, settings};
use super::output::{ReportArgs, Reports, counted, indented};
use crate::bench::{Bench, Figures, Phase, Workload, table};
use crate::launcher::{Program, Subject};
use crate::model::{Loaded, Process, ProviderName, Scenario};
use crate::providers::{self, companion};
use crate::report::{Record, Status, Summary};
use crate::runner::{Run, Setup, Testbed, Windows, own_program};

/// An upstream controller may need about 20 minutes for the default workload.
const WITHIN: Duration = Duration::from_hours(2);
/// Each takes two of the 2,768 node ports.
const SERVICES_MAX: u16 = 1384;

#[derive(clap::Args)]
#[command(mut_arg("jobs", |arg| arg.hide(true)), mut_arg("quiet_window", |arg| arg.hide(true)))]
#[command(mut_arg("within", |arg| arg.help("How long a phase may take [default: 2h]")))]
pub struct Args {
    /// Whose controller to measure
    #[arg(long, value_name = "PROVIDER", value_parser = super::manifests::provider, default_value = providers::ALL[0].name().0)]
    provider: ProviderName,
    #[arg(long = companion::NAME, help = format!("Measure the {} instead, with one Service in ten exposed", companion::TITLE))]
    companion: bool,
    /// How many Services, of two ports each
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    services: u16,
    /// How many nodes to start with
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=1000))]
    nodes: u16,
    /// How long the provider takes to answer
    #[arg(long, value_name = "TIME", value_parser = time, default_value = "20ms")]
    latency: Duration,
    /// How long the provider takes to provision a load balancer
    #[arg(long, value_name = "TIME", value_parser = time, default_value = "5s")]
    provisioning: Duration,
    /// How long the idle phase lasts
    #[arg(long, value_name = "TIME", value_parser = time, default_value = "5m")]
    idle: Duration,
    #[arg(help = format!("Measure only these phases, after `serve` [default: all; with --{}, those without nodes]", companion::NAME))]
    #[arg(long, value_name = "PHASE,...", value_enum, value_delimiter = ',')]
    only: Vec<Phase>,
    /// On a real cluster, measure this lbsim-controller binary [default: the copy inside lbsim, which is larger]
    #[arg(long, value_name = "FILE")]
    ours: Option<String>,
    /// Set a variable in the controller's environment
    #[arg(long, value_name = "K=V", value_parser = parse_pair)]
    env: Vec<(String, String)>,
    #[command(flatten)]
    cluster: cluster::Args,
    #[command(flatten)]
    reports: ReportArgs,
}

pub fn run(args: Args) -> Result<(), Error> {
    let (given, workload) = (args.cluster.setup(), args.workload());
    if given.companion.is_command() && !args.companion {
        return Err(Error::Usage(format!("--{} needs --{}", companion::COMMAND_FLAG, companion::NAME)));
    }
    if args.cluster.jobs.is_some() {
        return Err(Error::Usage("a benchmark is one run at a time: drop --jobs".into()));
    }
    if given.windows.quiet.is_some() {
        return Err(Error::Usage("a benchmark ends without the `quiet` check: drop --quiet-window".into()));
    }
    if !args.companion && args.services > SERVICES_MAX {
        return Err(Error::Usage(format!("a cluster has node ports for only {SERVICES_MAX} such Services")));
    }
    let scenario = args.scenario(&workload)?;
    let (testbed, reports) = (args.cluster.open()?, args.reports.open()?);
    let windows = Windows { within: given.windows.within.or(Some(WITHIN)), ..given.windows };
    let given = Setup { windows, ..given };
    let mut contenders = vec![("lbsim-controller", args.ours(&testbed, &given, workload.process)?)];
    contenders.extend(given.subject(workload.process).is_command().then_some(("other", given)));

    let (mut summary, mut results) = (Summary::default(), Vec::new());
    let is_simulated = matches!(testbed, Testbed::Simulated);
    let whole =
        if is_simulated { ", in simulated time; CPU and memory are the whole simulation's" } else { "" };
    // One after the other, so that neither takes the other's CPU.
    for (name, setup) in contenders {
        let (services, nodes) = (counted(workload.services, "Service"), counted(workload.nodes, "node"));
        reports.tell(&format!("{name}: {services} on {nodes}{whole}"));
        summary.waived.clone_from(&setup.waived);
        let (record, phases) = measure(&testbed, &reports, name, &scenario, &workload, setup);
        reports.tell(&indented(&table(&phases)));
        match &record.status {
            Status::Failed { check, message } => {
                reports.tell(&format!("FAIL  {check}\n{}", indented(message)))
            }
            Status::Skipped(reason) => reports.tell(&format!("skip  {reason}")),
            Status::Passed | Status::Known { .. } | Status::Broken(_) => {}
        }
        results.push(json!({ "name": name, "phases": phases }));
        summary.records.push(record);
        if summary.error().is_some() {
            break;
        }
    }
    reports.finish(&summary, json!({ "simulated": is_simulated, "controllers": Value::from(results) }))
}

fn measure(
    testbed: &Testbed,
    reports: &Reports,
    name: &str,
    scenario: &Scenario,
    workload: &Workload,
    setup: Setup,
) -> (Record, Vec<Figures>) {
    let mut scenario = scenario.clone();
    if matches!(testbed, Testbed::Simulated) {
        // A task gets the simulation's resync period first, and this is the one of production.
        scenario.controller.args.push("--resync-period=5m".into());
    }
    let bench = Arc::new(Bench::new(workload.clone()));
    let outcome = testbed.run(&Run {
        ending: Some(bench.clone()),
        ..Run::new(Loaded::named(name, scenario).into(), 0, setup)
    });
    let phases = bench.take_figures();
    let record = Record::new(&outcome, "the same command");
    if let Some(html_report) = reports.html_report() {
        html_report
            .prepare(&outcome, &record)
            .into_iter()
            .for_each(|report_entry| html_report.add(report_entry));
    }
    (record, phases)
}

impl Args {
    fn workload(&self) -> Workload {
        let mut phases = match (&self.only[..], self.companion) {
            ([], true) => vec![Phase::Idle, Phase::Restart],
            ([], false) => vec![Phase::Idle, Phase::Restart, Phase::Node, Phase::Nodes],
            (only, _) => only.to_vec(),
        };
        phases.push(Phase::Serve);
        phases.sort_unstable();
        phases.dedup();
        let process = if self.companion { companion::PROCESS } else { Process::Controller };
        Workload {
            services: self.services.into(),
            nodes: self.nodes.into(),
            idle: self.idle,
            phases,
            process,
            load: self.companion.then_some(&companion::Program),
        }
    }

    fn scenario(&self, workload: &Workload) -> Result<Scenario, Error> {
        let mut scenario = settings(self.provider, self.nodes.into(), &self.env)?;
        scenario.cloud.latency = Some(self.latency);
        scenario.cloud.provisioning = Some(self.provisioning);
        workload.prepare(&mut scenario, providers::find(self.provider));
        Ok(scenario)
    }

    /// On a real cluster ours is started as any other program would be, and so with its production defaults.
    fn ours(&self, testbed: &Testbed, given: &Setup, process: Process) -> Result<Setup, Error> {
        let mut setup = given.clone();
        if matches!(testbed, Testbed::Simulated) {
            let refusal = || Error::Usage("--ours needs a real cluster: add --cluster local".into());
            return if self.ours.is_some() { Err(refusal()) } else { Ok(setup) };
        }
        let (name, confine) = own_program(given.catalog, self.provider, process);
        let args = [name, "--kubeconfig={kubeconfig}".into()].into_iter().chain(confine(""));
        let program = match &self.ours {
            Some(file) => Program::named(file, args).map_err(|error| Error::Usage(error.to_string()))?,
            None => Program::ours(args).map_err(|error| Error::Environment(error.to_string()))?,
        };
        match process {
            Process::Controller => setup.controller = Subject::Command(program.into()),
            Process::Companion(_) => setup.companion = Subject::Command(program.into()),
        }
        Ok(setup)
    }
}
