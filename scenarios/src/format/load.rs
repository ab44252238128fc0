//! From a path, or bytes, to a scenario or a list of objects.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::error::{Error, Problem, Span};
use super::source::{Source, read_file};
use super::yaml::{self, Node};
use super::{manifest, read};
use crate::model::{KnownFailure, Loaded, Vocabulary, suggest};

pub enum Input {
    Scenario(Box<Loaded>),
    Manifests(Vec<Value>),
}

/// Where the files that a scenario applies come from.
pub trait Files {
    /// The name to show for the file, and its content.
    fn read(&self, relative: &str) -> (String, io::Result<Vec<u8>>);
}

/// For a scenario that comes from no file.
pub struct NoFiles;

impl Files for NoFiles {
    fn read(&self, relative: &str) -> (String, io::Result<Vec<u8>>) {
        (relative.into(), Err(io::Error::other("this scenario is not in a folder")))
    }
}

/// The folder of the scenario at this path.
struct Beside<'a>(&'a Path);

impl Files for Beside<'_> {
    fn read(&self, relative: &str) -> (String, io::Result<Vec<u8>>) {
        let path = self.0.parent().unwrap_or(self.0).join(relative);
        (path.display().to_string(), read_file(&path))
    }
}

pub fn load(path: &Path, vocabulary: &Vocabulary) -> Result<Loaded, Error> {
    parse(&path.display().to_string(), &bytes_of(path)?, &Beside(path), vocabulary)
}

pub fn parse(name: &str, bytes: &[u8], files: &dyn Files, vocabulary: &Vocabulary) -> Result<Loaded, Error> {
    with_documents(name, bytes, |documents| scenario(name, documents, files, vocabulary))
}

pub fn load_manifests(path: &Path) -> Result<Vec<Value>, Error> {
    with_documents(&path.display().to_string(), &bytes_of(path)?, manifest::file)
}

pub fn load_known_failures(path: &Path, vocabulary: &Vocabulary) -> Result<Vec<KnownFailure>, Error> {
    let read = |documents: &[Node]| read::known_failures(documents, vocabulary);
    with_documents(&path.display().to_string(), &bytes_of(path)?, read)
}

/// Reads a file as whichever it turns out to be.
pub fn load_any(path: &Path, vocabulary: &Vocabulary) -> Result<Input, Error> {
    let name = path.display().to_string();
    with_documents(&name, &bytes_of(path)?, |documents| {
        if documents.first().is_some_and(manifest::is_manifest) {
            manifest::file(documents).map(Input::Manifests)
        } else {
            scenario(&name, documents, &Beside(path), vocabulary)
                .map(|loaded| Input::Scenario(Box::new(loaded)))
        }
    })
}

/// The YAML and JSON files in a folder and below it, in order. Hidden ones are left out.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let unreadable = |error| Error::about(folder.display(), format!("cannot read the folder: {error}"), None);
    let mut files = BTreeSet::new();
    for entry in folder.read_dir().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let path = entry.path();
        let extension = path.extension().unwrap_or_default();
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        // A link to a folder is not followed, so a loop of links ends.
        if entry.file_type().map_err(unreadable)?.is_dir() {
            files.extend(files_in(&path)?);
        } else if ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known)) {
            files.insert(path);
        }
    }
    Ok(files.into_iter().collect())
}

fn bytes_of(path: &Path) -> Result<Vec<u8>, Error> {
    read_file(path).map_err(|error| {
        let help = if error.kind() == io::ErrorKind::NotFound { similar_file(path) } else { None };
        Error::about(path.display(), format!("cannot read the file: {error}"), help)
    })
}

fn similar_file(path: &Path) -> Option<String> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let names = folder.read_dir().ok()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| name.ends_with(".yaml") || name.ends_with(".yml")).collect();
    names.sort();
    (!names.is_empty()).then(|| suggest(&path.file_name().unwrap_or_default().to_string_lossy(), &names))
}

fn with_documents<T>(
    name: &str,
    bytes: &[u8],
    read: impl FnOnce(&[Node]) -> Result<T, Problem>,
) -> Result<T, Error> {
    let source = Source::decode(name, bytes)?;
    yaml::documents(&source.text)
        .and_then(|documents| read(&documents))
        .map_err(|problem| problem.locate(&source))
}

fn scenario(
    path: &str,
    documents: &[Node],
    files: &dyn Files,
    vocabulary: &Vocabulary,
) -> Result<Loaded, Problem> {
    let root = match documents {
        [] => {
            return Err(
                Problem::new(Span::default(), "the file is empty").help("`lbsim new` writes a starter")
            );
        }
        [first, ..] if manifest::is_manifest(first) => {
            let help = "run it with `lbsim run --provider PROVIDER FILE`, or name it in an `apply` step";
            return Err(first.problem("this is a Kubernetes manifest, not a scenario").help(help));
        }
        [root] => root,
        [_, second, ..] => {
            let help = "give each scenario a file of its own, and put objects in an `apply` step";
            return Err(second.problem("a scenario file holds one document").help(help));
        }
    };
    let (scenario, lines) = read::scenario(root, files, vocabulary)?;
    let name = Path::new(path).file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Loaded { name, path: path.to_owned(), scenario, lines })
}
