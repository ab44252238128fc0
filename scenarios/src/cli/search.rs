//! What `explore` and `sweep` share: shards, progress, and how findings are written and told.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fs, io};

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::output::{ReportArgs, Reports, counted, indented};
use super::{Error, cluster};
use crate::explore::{Cause, Findings, Progress, Search};
use crate::model::{Scenario, Step, printable, quoted};
use crate::report::{Record, Secrets, Status, Summary};
use crate::{format, providers};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Make only every Nth run, from the Ith; I counts from 0
    #[arg(long, value_name = "I/N", default_value = "0/1")]
    pub shard: Shard,
    /// The folder for the scenario files of failures; made when the first is written
    #[arg(long, value_name = "DIR", default_value = "lbsim-failures")]
    out: PathBuf,
    /// Stop at the first failure
    #[arg(long)]
    fail_fast: bool,
    #[command(flatten)]
    cluster: cluster::Args,
    #[command(flatten)]
    reports: ReportArgs,
}

#[derive(Clone, Copy)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        match numbers.ok_or("write two numbers, such as 0/4")? {
            (index, count) if index < count => Ok(Self { index, count }),
            _ => Err("I counts from 0, and must be less than N"),
        }
    }
}

impl Shard {
    pub fn of<I: Iterator>(self, all: I) -> std::iter::StepBy<std::iter::Skip<I>> {
        all.skip(self.index).step_by(self.count)
    }
}

/// A bar on standard error, if that is a terminal.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn expect(&self, runs: Option<usize>) {
        let template = match runs {
            Some(_) => "{bar:30} {pos}/{len} runs, {msg}, {eta} to go",
            None => "{spinner} {pos} runs, {msg}, {elapsed}",
        };
        self.0.set_style(
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        self.0.set_length(runs.unwrap_or_default() as u64);
    }

    pub fn show(&self, Progress { runs, failed }: Progress) {
        self.0.set_position(runs as u64);
        self.0.set_message(format!("{failed} failed"));
    }
}

impl Args {
    /// Lets `make_runs` fill the findings, and reports them.
    pub fn search(&self, make_runs: impl FnOnce(&Search, &mut Findings, &Bar)) -> Result<(), Error> {
        if self.out.ancestors().find(|path| path.exists()).is_some_and(|path| !path.is_dir()) {
            return Err(Error::Usage(format!("--out {} is not a folder", self.out.display())));
        }
        let (reports, testbed) = (self.reports.open()?, self.cluster.open()?);
        let (setup, jobs) = (self.cluster.setup(), self.cluster.jobs());
        let search = Search {
            catalog: &providers::Registry,
            testbed: &testbed,
            setup,
            jobs,
            stops_at_failure: self.fail_fast,
            known: reports.known.clone(),
        };
        let (mut findings, bar) = (Findings::default(), Bar(ProgressBar::no_length()));
        findings.summary.waived = search.setup.waived.clone();
        findings.html_report = reports.html_report().cloned();
        make_runs(&search, &mut findings, &bar);
        bar.0.set_message(format!("shrinking {}", counted(findings.summary.failed(), "failure")));
        let causes = search.causes(&findings);
        bar.0.finish_and_clear();

        let Findings { mut summary, coverage, .. } = findings;
        let report = |cause| self.report(cause, &mut summary, &reports);
        let failures: Vec<Value> = causes.into_iter().map(report).collect();
        let causes = if summary.failed() > 0 {
            format!(" ({})", counted(failures.len(), "cause"))
        } else {
            String::new()
        };
        if summary.requests() > 0 {
            reports.tell(&format!("Faults that struck, by route and effect:\n{coverage}"));
        }
        let reasons = summary.records.iter().filter_map(|record| match &record.status {
            Status::Skipped(reason) => Some(printable(&format!("skip  {reason}"))),
            _ => None,
        });
        reasons.collect::<BTreeSet<_>>().iter().for_each(|reason| reports.tell(reason));
        for entry in &reports.known.entries {
            let count =
                summary.count(|status| matches!(status, Status::Known { line, .. } if *line == entry.line));
            if count > 0 {
                let (check, count) = (&entry.check, counted(count, "run"));
                reports.tell(&printable(&format!("known {check} in {count}, as in {}", entry.scenario)));
            }
        }
        reports.tell_totals(&summary, &causes);
        reports.finish(&summary, json!({ "failures": failures, "coverage": coverage.json() }))
    }

    /// Writes and tells one cause, and points the records of its runs at it.
    fn report(&self, mut cause: Cause, summary: &mut Summary, reports: &Reports) -> Value {
        let Record { scenario, seed, .. } = summary.records[cause.records[0]].clone();
        let (check, count, yaml) = (cause.check, cause.records.len(), cause.trial.scenario.to_yaml());
        let stem = format!("{}-{check}-{seed}", scenario.split(',').next().unwrap_or_default());
        let file = write_new(&self.out, &stem, &yaml);
        let loaded = file.as_ref().ok().and_then(|path| format::load(path, providers::vocabulary()).ok());
        let story = cause.explain(loaded, summary);
        let replay = match &file {
            Ok(path) => format!("replay: {}", self.replay(&cause, path)),
            Err(error) => format!("cannot write to {}: {error}", self.out.display()),
        };
        let shown = without_secrets(&cause.trial.scenario).to_yaml();
        let secrets = Secrets::of(&cause.trial.scenario, &providers::Registry);
        let (shown, replay) = (secrets.hide(&shown), secrets.hide(&replay));
        let message = printable(&format!("{story}\n\n{shown}\n{replay}"));
        let headline =
            format!("FAIL  {check} in {}, first in {scenario} (seed {seed})", counted(count, "run"));
        reports.tell(&format!("{}\n{}", printable(&headline), indented(&message)));
        reports.tell("");
        for (nth, place) in cause.records.iter().enumerate() {
            let message =
                if nth == 0 { message.clone() } else { format!("as {scenario} (seed {seed})\n{replay}") };
            summary.records[*place].status = Status::Failed { check, message };
        }
        if let Some(html_report) = reports.html_report() {
            html_report.add_cause(&summary.records[cause.records[0]], count, cause.outcome.as_ref());
        }
        json!({
            "scenario": scenario, "seed": seed, "check": check, "message": message, "count": count,
            "repeats": cause.repeats(), "file": file.ok().map(|path| path.display().to_string()), "file_seed": cause.trial.seed,
        })
    }

    fn replay(&self, cause: &Cause, file: &Path) -> String {
        let (command, verbose) = if cause.needs_sweep() { ("sweep", "") } else { ("run", " -v") };
        let (file, flags) = (quoted(&file.display().to_string()), self.cluster.replay_flags());
        format!("lbsim {command} {file} --seed {}{flags}{verbose}", cause.trial.seed)
    }
}

/// Reports and CI logs get passed around, so only the written file has the content of Secrets.
fn without_secrets(scenario: &Scenario) -> Scenario {
    let mut scenario = scenario.clone();
    for step in &mut scenario.steps {
        let Step::Apply(objects) = step else { continue };
        for secret in objects.iter_mut().filter(|object| object["kind"] == "Secret") {
            json_patch::merge(secret, &json!({ "data": null, "stringData": null }));
        }
    }
    scenario
}

/// Never overwrites: somebody may have edited an earlier file, and another shard may be writing too.
fn write_new(folder: &Path, stem: &str, text: &str) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let mut path = folder.join(format!("{stem}.yaml"));
    for copy in 2.. {
        match fs::File::create_new(&path) {
            Ok(mut file) => return io::Write::write_all(&mut file, text.as_bytes()).map(|()| path),
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            Err(_) if fs::read(&path).is_ok_and(|found| found == text.as_bytes()) => break,
            Err(_) => path = folder.join(format!("{stem}-{copy}.yaml")),
        }
    }
    Ok(path)
}
