//! `lbsim new`: a scenario to start from.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Error;
use super::output::say;
use crate::format::{self, library};
use crate::model::quoted;
use crate::providers;

const STARTER: &str = include_str!("starter.yaml");

#[derive(clap::Args)]
pub struct Args {
    /// The file to create; without it, the scenario is printed
    file: Option<PathBuf>,
    /// Start from this scenario of the library
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
}

pub fn run(args: Args) -> Result<(), Error> {
    let text = args.from.as_deref().map(copy_of).transpose()?.unwrap_or_else(|| STARTER.to_owned());
    let Some(mut path) = args.file else {
        say(&text);
        return Ok(());
    };
    if path.extension().is_none() && !path.is_dir() {
        path.set_extension("yaml");
    }
    let shown = path.display().to_string();
    create(&path, &text).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists if path.exists() => Error::Usage(format!("{shown} already exists")),
        _ => Error::Usage(format!("cannot write {shown}: {error}")),
    })?;
    say(&format!("Wrote {shown}. Run it with: lbsim run {} -v", quoted(&shown)));
    Ok(())
}

fn copy_of(name: &str) -> Result<String, Error> {
    let entry = library::find(name).ok_or_else(|| {
        let names: Vec<_> = library::all().iter().map(|entry| entry.name).collect();
        format::Error::about(
            name,
            "there is no such library scenario",
            Some(crate::model::suggest(name, &names)),
        )
    })?;
    entry
        .text()
        .map_or_else(|| Ok(entry.load(providers::vocabulary())?.scenario.to_yaml()), |text| Ok(text.into()))
}

fn create(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(path)?.write_all(text.as_bytes())
}
