//! `lbsim run`.

use std::ops::{ControlFlow, RangeInclusive};
use std::path::PathBuf;

use serde_json::json;

use super::inputs::{self, Named};
use super::output::{ReportArgs, ReportFile, Reports, counted, indented};
use super::{Error, cluster, manifests};
use crate::checks::traffic::Loss;
use crate::model::printable_line;
use crate::report::html::ReportEntry;
use crate::report::{self, Record, Status, Summary, traffic};
use crate::runner::{Outcome, PortLoss, Run, Testbed, in_order};

#[derive(clap::Args)]
pub struct Args {
    /// Scenario files, folders of them, or names from the library; with --provider, `-` is standard input
    #[arg(value_name = "FILE|DIR|NAME")]
    inputs: Vec<String>,
    /// The first seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many seeds to run each scenario with
    #[arg(long, value_name = "COUNT", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// Run only scenarios with this tag, or with this in their name; repeat to narrow further
    #[arg(long, value_name = "WORD")]
    filter: Vec<String>,
    /// Stop at the first failure
    #[arg(long)]
    fail_fast: bool,
    /// Show each run's timeline, with the controller's log
    #[arg(short, long)]
    verbose: bool,
    /// Write every run's journal as JSON Lines
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Stop at the first failure, and leave the real cluster up
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    cluster: cluster::Args,
    #[command(flatten)]
    manifests: manifests::Args,
    #[command(flatten)]
    reports: ReportArgs,
}

/// One run, boiled down on its own thread so that its journal need not be kept.
struct Finished {
    record: Record,
    /// Shown before the result: the timeline, notes, and what was built.
    story: String,
    /// Only for a trace, which is too long to hold as text.
    outcome: Option<Outcome>,
    report_entry: Option<ReportEntry>,
    is_before_drills: bool,
}

pub fn run(args: Args) -> Result<(), Error> {
    let (scenarios, notes) = match args.manifests.provider {
        Some(provider) => args.manifests.scenarios(provider, &args.inputs)?,
        None => (inputs::scenarios(&args.inputs, &args.filter)?, Vec::new()),
    };
    let last_seed = args.seed.checked_add(args.seeds - 1);
    let seeds =
        args.seed..=last_seed.ok_or_else(|| Error::Usage("--seed plus --seeds is too large".into()))?;
    let testbed = args.cluster.open_keeping(args.keep)?;
    let reports = args.reports.open()?;
    let mut trace = args.trace.as_deref().map(ReportFile::create).transpose()?;

    notes.iter().for_each(|note| reports.tell(&format!("note: {}", printable_line(note))));
    let (mut summary, mut traced) =
        (Summary { waived: args.cluster.setup().waived, ..Summary::default() }, Ok(()));
    let shows_every_port = args.verbose || scenarios.len() == 1;
    let mut tally = Tally {
        reports: &reports,
        seeds: seeds.clone(),
        shows_every_port,
        failures: 0,
        known: 0,
        worst: Vec::new(),
    };
    let runs = scenarios.iter().flat_map(|named| seeds.clone().map(move |seed| (named, seed)));
    let jobs = if args.keep { 1 } else { args.cluster.jobs() };
    let html_report = reports.html_report().map(AsRef::as_ref);
    in_order(
        jobs,
        runs,
        |(named, seed)| args.play(&testbed, named, seed, &reports),
        |finished| {
            if let (Some(file), Some(outcome)) = (&mut trace, &finished.outcome) {
                traced = file.append(report::trace(outcome));
            }
            tally.show(&finished);
            let must_stop = match finished.record.status {
                Status::Broken(_) => true,
                // What cannot be served cannot be drilled.
                Status::Failed { .. } if finished.is_before_drills => true,
                Status::Failed { .. } => args.fail_fast || args.keep,
                Status::Passed | Status::Known { .. } | Status::Skipped(_) => false,
            };
            summary.records.push(finished.record);
            if let Some((html_report, report_entry)) = html_report.zip(finished.report_entry) {
                html_report.add(report_entry);
            }
            if must_stop || traced.is_err() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        },
    );
    traced?;
    // The seed that fails in the listed way may be one that was never reached.
    if summary.records.len() as u64 == scenarios.len() as u64 * args.seeds {
        for place in reports.known.fail_mended(&mut summary.records, &summary.waived) {
            tally.show_failure(&summary.records[place]);
            tally.failures = 0;
        }
    }
    reports.tell_totals(&summary, "");
    reports.finish(&summary, json!({}))
}

impl Args {
    fn play(&self, testbed: &Testbed, named: &Named, seed: u64, reports: &Reports) -> Finished {
        let is_manifest = self.manifests.provider.is_some() && named.drill.is_none();
        let drill = named.drill.map(|drill| self.manifests.drills.play(drill));
        let run = Run {
            takes_snapshots: is_manifest,
            ending: drill.clone().map(|drill| drill as _),
            ..Run::new(named.loaded.clone(), seed, self.cluster.setup())
        };
        let mut outcome = testbed.run(&run);
        let mut story = if self.verbose { report::timeline(&outcome) } else { String::new() };
        let findings = drill.and_then(|drill| drill.findings());
        let built = if is_manifest { manifests::review(&mut outcome) } else { String::new() };
        if seed == self.seed || outcome.violation().is_some() {
            let notes = outcome.totals().notes.iter().filter(|_| named.drill.is_none());
            story.extend(notes.map(|note| format!("note: {}\n", printable_line(note))));
            story.extend([built].into_iter().chain(findings.iter().map(report::drill::lines)));
        }
        let replay = format!("lbsim run {} --seed {seed} -v{}", named.argument, self.cluster.replay_flags());
        let mut record = Record::new(&outcome, &replay);
        if let Some(findings) = findings {
            record.traffic = findings.ports.iter().map(|port| port.measured.clone()).collect();
            record.drill = Some(findings);
        }
        reports.known.excuse(&mut record, &outcome, false);
        Finished {
            report_entry: reports
                .html_report()
                .and_then(|html_report| html_report.prepare(&outcome, &record)),
            is_before_drills: is_manifest && self.manifests.drills.chosen().next().is_some(),
            record,
            story,
            outcome: self.trace.as_ref().map(|_| outcome),
        }
    }
}

/// Prints a line for each scenario, its first failure in full, and what its ports lost.
struct Tally<'a> {
    reports: &'a Reports,
    seeds: RangeInclusive<u64>,
    /// Otherwise only those that lost something are shown.
    shows_every_port: bool,
    /// Of the current scenario.
    failures: usize,
    known: usize,
    worst: Vec<PortLoss>,
}

impl Tally<'_> {
    fn show(&mut self, Finished { record, story, .. }: &Finished) {
        let (name, seed) = (printable_line(&record.scenario), record.seed);
        if !story.is_empty() {
            self.reports.tell(story);
        }
        self.show_failure(record);
        if let Status::Known { check, message, .. } = &record.status {
            if self.known == 0 {
                let lines = message.lines().take(if self.shows_every_port { usize::MAX } else { 2 });
                let details = indented(&Vec::from_iter(lines).join("\n"));
                self.reports.tell(&format!("known {name} (seed {seed}): {check}\n{details}"));
            }
            self.known += 1;
        }
        // A drill's story has its figures.
        if record.drill.is_none() || self.seeds.clone().count() > 1 {
            traffic::keep_worst(&mut self.worst, &record.traffic);
        }
        if seed != *self.seeds.end() {
            return;
        }
        let extent = match self.seeds.clone().count() {
            1 => format!("{}, {:.0?}", counted(record.requests, "request"), record.duration),
            count => counted(count, "seed"),
        };
        match (&record.status, std::mem::take(&mut self.failures) + std::mem::take(&mut self.known)) {
            (Status::Passed, 0) => self.reports.tell(&format!("ok    {name} ({extent})")),
            (Status::Skipped(reason), 0) => {
                self.reports.tell(&format!("skip  {name}: {}", printable_line(reason)))
            }
            _ => {}
        }
        for port in self.worst.drain(..).filter(|port| self.shows_every_port || port.loss != Loss::default())
        {
            self.reports.tell(&format!("      {}", traffic::line(&port)));
        }
    }

    fn show_failure(&mut self, Record { scenario, seed, status, .. }: &Record) {
        if let Status::Failed { check, message } = status {
            let details = if self.failures == 0 { indented(message) } else { String::new() };
            self.reports
                .tell(&format!("FAIL  {} (seed {seed}): {check}\n{details}", printable_line(scenario)));
            self.failures += 1;
        }
    }
}
