//! `lbsim validate`: reads files and sets their worlds up as a run would, and takes no step.

use std::io;
use std::path::{Path, PathBuf};

use super::output::{counted, say, warn};
use super::{Error, uses_colour};
use crate::format::{self, Input};
use crate::model::printable;
use crate::{providers, runner};

#[derive(clap::Args)]
pub struct Args {
    /// Scenarios, Kubernetes manifests, or folders of them
    #[arg(required = true, value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,
    /// Print each file as it was understood, with anchors and applied files filled in
    #[arg(long)]
    print: bool,
}

pub fn run(args: Args) -> Result<(), Error> {
    let mut files = Vec::new();
    for path in &args.paths {
        files.extend(if path.is_dir() { format::files_in(path)? } else { vec![path.clone()] });
    }
    if files.is_empty() {
        return Err(Error::Usage("there is no YAML or JSON file to check".into()));
    }
    let vocabulary = providers::vocabulary();
    let mut bad = 0;
    for file in &files {
        match format::load_any(file, vocabulary).and_then(|input| check_set_up(&input).map(|()| input)) {
            Ok(input) if args.print => say(&documents(&input)),
            Ok(input) => say(&printable(&summary(file, &input))),
            Err(error) => {
                bad += 1;
                warn(&error.render(uses_colour(&io::stderr())));
            }
        }
    }
    if bad == 0 {
        Ok(())
    } else {
        Err(Error::Usage(format!("bad input in {bad} of {}", counted(files.len(), "file"))))
    }
}

/// Only the fake knows its zones, and only the API server what a Node may be like.
fn check_set_up(input: &Input) -> Result<(), format::Error> {
    let Input::Scenarios(cases) = input else { return Ok(()) };
    cases.iter().try_for_each(|loaded| {
        runner::refusal_of_set_up(loaded, &providers::Registry).map_or(Ok(()), |found| {
            Err(format::Error::about(loaded.argument(), format!("it cannot be set up: {found}"), None))
        })
    })
}

fn summary(file: &Path, input: &Input) -> String {
    let content = match input {
        Input::Scenarios(cases) => match &cases[..] {
            [only] => format!("a scenario of {}", counted(only.scenario.steps.len(), "step")),
            _ => format!("a matrix of {}", counted(cases.len(), "scenario")),
        },
        Input::Steps(_) => "steps, which are checked where they are included".into(),
        Input::Manifests(objects) => format!("a manifest of {}", counted(objects.len(), "object")),
    };
    format!("ok  {}: {content}", file.display())
}

fn documents(input: &Input) -> String {
    match input {
        Input::Scenarios(cases) => {
            cases.iter().map(|loaded| format!("---\n{}", loaded.scenario.to_yaml())).collect()
        }
        Input::Steps(steps) => format!("---\n{steps:#}\n"),
        Input::Manifests(objects) => objects.iter().map(|object| format!("---\n{object:#}\n")).collect(),
    }
}
