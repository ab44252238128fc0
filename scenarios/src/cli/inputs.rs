//! From `FILE|DIR|NAME` arguments to loaded scenarios.

use std::path::Path;
use std::sync::Arc;

use super::Error;
use crate::drill::Drill;
use crate::format::{self, library};
use crate::model::{Loaded, Vocabulary, quoted};
use crate::providers;

pub struct Named {
    pub loaded: Arc<Loaded>,
    /// What to type after `lbsim run` to get this scenario again.
    pub argument: String,
    /// What is played after its steps.
    pub drill: Option<Drill>,
}

impl Named {
    pub fn new(loaded: Loaded, argument: impl Into<String>) -> Self {
        Self { loaded: loaded.into(), argument: argument.into(), drill: None }
    }
}

/// With no argument, the whole library. Each filter must be a tag, a provider, the companion, or part of the name.
pub fn scenarios(arguments: &[String], filters: &[String]) -> Result<Vec<Named>, Error> {
    let vocabulary = providers::vocabulary();
    let mut found = Vec::new();
    if arguments.is_empty() {
        for entry in library::all() {
            found.push(Named::new(entry.load(vocabulary)?, entry.name));
        }
    }
    for argument in arguments {
        found.extend(resolve(argument, vocabulary)?);
    }
    let fits = |Loaded { name, scenario, .. }: &Loaded, word: &String| {
        name.contains(word)
            || scenario.tags.contains(word)
            || scenario.provider.to_string() == *word
            || scenario.companion.as_ref().is_some_and(|own| own.name == word)
    };
    found.retain(|named| filters.iter().all(|word| fits(&named.loaded, word)));
    match (found.is_empty(), filters.is_empty()) {
        (false, _) => Ok(found),
        (true, true) => Err(Error::Usage(format!("there is no scenario in {}", arguments.join(", ")))),
        (true, false) => {
            Err(Error::Usage(format!("no scenario matches --filter {}", filters.join(" --filter "))))
        }
    }
}

fn resolve(argument: &str, vocabulary: &Vocabulary) -> Result<Vec<Named>, Error> {
    let path = Path::new(argument);
    let from_file =
        |loaded: Loaded| Named { argument: quoted(&loaded.argument()), loaded: loaded.into(), drill: None };
    if path.is_dir() {
        let mut found = Vec::new();
        for file in format::files_in(path)? {
            found.extend(format::load_if_scenario(&file, vocabulary)?.into_iter().map(from_file));
        }
        return Ok(found);
    }
    let looks_like_a_name = !path.exists() && path.extension().is_none();
    match library::find(argument).filter(|_| looks_like_a_name) {
        Some(entry) => Ok(vec![Named::new(entry.load(vocabulary)?, argument)]),
        None if looks_like_a_name && !argument.contains('/') => {
            let names: Vec<&str> = library::all().iter().map(|entry| entry.name).collect();
            let help = format!(
                "{}; `lbsim list` shows the library",
                crate::model::suggest(argument, &names).trim_end_matches('?')
            );
            Err(format::Error::about(argument, "there is no such file or library scenario", Some(help))
                .into())
        }
        None => Ok(format::load_cases(path, vocabulary)?.into_iter().map(from_file).collect()),
    }
}
