//! Where a command's words and reports go.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::Error;
use super::folder::{claim, make_folder};
use crate::model::listed;
use crate::report::html::HtmlReport;
use crate::report::{KnownFailures, Summary};
use crate::{format, providers};

static UNPRINTED: OnceLock<io::Error> = OnceLock::new();

/// Prints a line. A failure waits for [`check_printed`], as the runs and their reports are still worth having.
pub fn say(text: &str) {
    match writeln!(io::stdout().lock(), "{}", text.trim_end()) {
        // A reader that has gone, as `head` does, has all that it wanted.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => _ = UNPRINTED.set(error),
        _ => {}
    }
}

pub fn check_printed() -> Result<(), Error> {
    UNPRINTED
        .get()
        .map_or(Ok(()), |error| Err(Error::Environment(format!("cannot write to standard output: {error}"))))
}

pub fn warn(text: &str) {
    let _ = writeln!(io::stderr().lock(), "{}", text.trim_end());
}

pub fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}\n")).collect()
}

/// `3 runs`, `1 run`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[derive(clap::Args)]
pub struct ReportArgs {
    /// Write the runs as one web page, failures first
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print one JSON object; everything else goes to standard error
    #[arg(long)]
    json: bool,
    /// Report the failures that this file lists without failing; `run` fails for one that no longer happens
    #[arg(long, value_name = "FILE")]
    known_failures: Option<PathBuf>,
}

/// Opened before the first run, so that a bad path costs no time.
pub struct Reports {
    html: Option<(ReportFile, Arc<HtmlReport>)>,
    junit: Option<ReportFile>,
    pub known: KnownFailures,
    json: bool,
}

impl ReportArgs {
    pub fn open(&self) -> Result<Reports, Error> {
        let mut known = KnownFailures::default();
        if let Some(path) = &self.known_failures {
            known.entries = format::load_known_failures(path, providers::vocabulary())?;
            known.path = path.display().to_string();
        }
        let html = self
            .report
            .as_deref()
            .map(ReportFile::create)
            .transpose()?
            .map(|file| (file, HtmlReport::new(&providers::Registry).into()));
        Ok(Reports {
            html,
            known,
            junit: self.junit.as_deref().map(ReportFile::create).transpose()?,
            json: self.json,
        })
    }
}

impl Reports {
    /// Where runs go that the HTML report is to show, if one was asked for.
    pub fn html_report(&self) -> Option<&Arc<HtmlReport>> {
        self.html.as_ref().map(|(_, html_report)| html_report)
    }

    /// Prints what is meant for people.
    pub fn tell(&self, text: &str) {
        if self.json { warn(text) } else { say(text) }
    }

    /// The totals, after how often each exemption was used.
    pub fn tell_totals(&self, summary: &Summary, about_failures: &str) {
        let exemptions = summary.exemptions().into_iter().map(|(check, causes)| {
            let causes = causes.into_iter().map(|(cause, count)| format!("{count} {cause}"));
            format!("exempt from {check}: {}\n", listed(causes))
        });
        self.tell(&format!("\n{}{}", String::from_iter(exemptions), summary.totals(about_failures)));
    }

    /// Writes the reports, with `extra` among the JSON keys, and turns the summary into an exit status.
    pub fn finish(mut self, summary: &Summary, extra: Value) -> Result<(), Error> {
        if !summary.waived.is_empty() {
            self.tell(&format!("waived: {}", summary.waived.join(", ")));
        }
        if self.json {
            let mut object = summary.json();
            json_patch::merge(&mut object, &extra);
            say(&object.to_string());
        }
        if let Some(junit) = &mut self.junit {
            junit.append([summary.junit()])?;
        }
        if let Some((file, html_report)) = &mut self.html {
            file.append([html_report.html(summary)])?;
        }
        match summary.error() {
            Some(error) => Err(Error::Environment(error.into())),
            None if summary.failed() > 0 => Err(Error::ChecksFailed),
            None if summary.passed() + summary.known() == 0 => Err(Error::Usage("nothing was run".into())),
            None => Ok(()),
        }
    }
}

pub struct ReportFile {
    path: PathBuf,
    file: BufWriter<File>,
}

impl ReportFile {
    pub fn create(path: &Path) -> Result<Self, Error> {
        let create = || {
            if is_input(path) {
                return Err(io::Error::other("it is a scenario or a manifest, and would be lost"));
            }
            path.parent().map_or(Ok(()), make_folder)?;
            let file = File::options().write(true).create(true).truncate(false).open(path)?;
            if file.metadata()?.is_file() {
                claim(&file, "another report is being written to it")?;
                file.set_len(0)?;
            }
            Ok(file)
        };
        let file =
            create().map_err(|error| Error::Usage(format!("cannot write {}: {error}", path.display())))?;
        Ok(Self { path: path.into(), file: BufWriter::new(file) })
    }

    pub fn append(&mut self, texts: impl IntoIterator<Item = String>) -> Result<(), Error> {
        let written = texts
            .into_iter()
            .try_for_each(|text| self.file.write_all(text.as_bytes()))
            .and_then(|()| self.file.flush());
        written.map_err(|error| Error::Environment(format!("cannot write {}: {error}", self.path.display())))
    }
}

/// `lbsim run --trace a.yaml b.yaml` is an easy slip.
fn is_input(path: &Path) -> bool {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("yaml" | "yml") => path.exists(),
        _ => path.is_file() && format::load_any(path, providers::vocabulary()).is_ok(),
    }
}
