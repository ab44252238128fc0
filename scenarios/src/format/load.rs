//! From a path, or bytes, to a scenario or a list of objects.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::error::{Error, Problem, Span};
use super::source::{Source, read_file};
use super::template::{Budget, Case};
use super::yaml::{self, Node};
use super::{application, manifest, read};
use crate::model::{KnownFailure, Loaded, Vocabulary, suggest};

pub enum Input {
    /// More than one if it has a matrix.
    Scenarios(Vec<Loaded>),
    Manifests(Vec<Value>),
    /// Only a scenario that includes them can tell whether they are right.
    Steps(Value),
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

/// The one scenario in a file, or the case that `FILE#NAME` names.
pub fn load(path: &Path, vocabulary: &Vocabulary) -> Result<Loaded, Error> {
    only(&path.display().to_string(), load_cases(path, vocabulary)?)
}

pub fn load_cases(path: &Path, vocabulary: &Vocabulary) -> Result<Vec<Loaded>, Error> {
    let (path, case) = match path.to_str().filter(|_| !path.exists()).and_then(|text| text.rsplit_once('#')) {
        Some((file, case)) => (Path::new(file), Some(case)),
        None => (path, None),
    };
    parse_cases(&path.display().to_string(), case, &bytes_of(path)?, &Beside(path), vocabulary)
}

pub fn parse(name: &str, bytes: &[u8], files: &dyn Files, vocabulary: &Vocabulary) -> Result<Loaded, Error> {
    parse_case(name, None, bytes, files, vocabulary)
}

pub(super) fn parse_case(
    name: &str,
    case: Option<&str>,
    bytes: &[u8],
    files: &dyn Files,
    vocabulary: &Vocabulary,
) -> Result<Loaded, Error> {
    only(name, parse_cases(name, case, bytes, files, vocabulary)?)
}

fn parse_cases(
    name: &str,
    case: Option<&str>,
    bytes: &[u8],
    files: &dyn Files,
    vocabulary: &Vocabulary,
) -> Result<Vec<Loaded>, Error> {
    with_documents(name, bytes, |documents| scenarios(name, case, documents, files, vocabulary))
}

fn only(name: &str, cases: Vec<Loaded>) -> Result<Loaded, Error> {
    let help = cases.first().map(|first| format!("name one of them, as in `{}`", first.argument()));
    let [only] =
        cases.try_into().map_err(|_| Error::about(name, "its matrix makes several scenarios", help))?;
    Ok(only)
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
    let source = Source::decode(&path.display().to_string(), &bytes_of(path)?)?;
    let read = || match yaml::documents_with_repeats(&source.text)? {
        (documents, _) if documents.first().is_some_and(manifest::is_manifest) => {
            let objects = application::checked(&documents)?.into_iter().map(manifest::without_server_fields);
            Ok(Input::Manifests(objects.collect()))
        }
        (documents, _) if documents.len() == 1 && is_part(&documents[0]) => {
            Ok(Input::Steps(documents[0].to_json()))
        }
        (documents, repeated) => {
            yaml::refuse_repeats(&repeated)?;
            scenarios(&source.name, None, &documents, &Beside(path), vocabulary).map(Input::Scenarios)
        }
    };
    read().map_err(|problem| problem.locate(&source))
}

/// The scenarios in a file, and none if it holds manifests, which lie beside the scenarios that apply them.
pub fn load_if_scenario(path: &Path, vocabulary: &Vocabulary) -> Result<Vec<Loaded>, Error> {
    let name = path.display().to_string();
    with_documents(&name, &bytes_of(path)?, |documents| match documents {
        [first, ..] if manifest::is_manifest(first) || is_part(first) => Ok(Vec::new()),
        _ => scenarios(&name, None, documents, &Beside(path), vocabulary),
    })
}

/// Whether it is a list of steps, for `include`.
fn is_part(document: &Node) -> bool {
    document
        .items()
        .is_ok_and(|steps| !steps.is_empty() && steps.iter().all(|step| yaml::name_and_value(step).is_ok()))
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

pub(super) fn bytes_of(path: &Path) -> Result<Vec<u8>, Error> {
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

fn scenarios(
    path: &str,
    wanted: Option<&str>,
    documents: &[Node],
    files: &dyn Files,
    vocabulary: &Vocabulary,
) -> Result<Vec<Loaded>, Problem> {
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
    let (stem, budget) =
        (Path::new(path).file_stem().unwrap_or_default().to_string_lossy(), Budget::default());
    let read = |root: &Node, name: &str, is_case| {
        let (scenario, lines) = read::scenario(root, files, vocabulary, &budget)?;
        Ok(Loaded { name: name.into(), path: path.into(), is_case, scenario, lines })
    };
    let mut cases = Case::all(root, &stem)?;
    let names = Vec::from_iter(cases.iter().map(|case| case.name.clone()));
    cases.retain(|case| wanted.is_none_or(|wanted| case.name == wanted));
    match wanted {
        Some(wanted) if cases.is_empty() => Err(root
            .at("matrix")
            .problem(format!("there is no case `{wanted}`"))
            .help(suggest(wanted, &names))),
        None if cases.is_empty() => Ok(vec![read(root, &stem, false)?]),
        _ => {
            let read = |case: &Case| case.fill(root, &budget).and_then(|root| read(&root, &case.name, true));
            cases.iter().map(|case| read(case).map_err(|problem| problem.in_case(&case.name))).collect()
        }
    }
}
