mod bad_input;
mod files;
mod matching;
mod templates;
mod variables;
mod writing;

use std::io;

use super::*;
use crate::model::*;
use crate::providers;

/// Files by name.
struct Folder<'a>(&'a [(&'a str, &'a str)]);

impl Files for Folder<'_> {
    fn read(&self, relative: &str) -> (String, io::Result<Vec<u8>>) {
        let file = self.0.iter().find(|(name, _)| *name == relative);
        (
            relative.into(),
            file.map(|(_, text)| text.as_bytes().to_vec()).ok_or(io::ErrorKind::NotFound.into()),
        )
    }
}

fn read(text: impl AsRef<[u8]>) -> Result<Loaded, Error> {
    read_beside(text, &[])
}

fn read_beside(text: impl AsRef<[u8]>, files: &[(&str, &str)]) -> Result<Loaded, Error> {
    parse("test.yaml", text.as_ref(), &Folder(files), providers::vocabulary())
}

/// A scenario whose steps start on line 3, column 3.
fn with_steps(steps: &[&str]) -> String {
    format!("provider: cloudscale\nsteps:\n- {}\n", steps.join("\n- "))
}

fn step(text: &str) -> Step {
    read(with_steps(&["expect: {cloud: pools, save: x}", text])).unwrap().scenario.steps.remove(1)
}

#[track_caller]
fn assert_refused(result: Result<Loaded, Error>, start: &str, help: &str) {
    let error = result.expect_err(start);
    let advice = miette::Diagnostic::help(&error).map(|help| help.to_string()).unwrap_or_default();
    assert!(error.to_string().starts_with(start), "wanted {start}\n{}", error.render(false));
    assert!(advice.contains(help), "wanted {help}\n{}", error.render(false));
}
