//! A scenario, read and checked.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::format::{self, NoFiles, library};
use crate::model::Loaded;
use crate::providers;

/// A story for a controller to live through, in the format that `lbsim run` reads.
#[derive(Clone, Debug)]
pub struct Scenario(pub(crate) Arc<Loaded>);

/// A scenario that cannot be read. It displays the place, the cause and a suggestion.
#[derive(thiserror::Error)]
#[error("{}", .0.render(false))]
pub struct ScenarioError(format::Error);

/// As `Display`, so that `unwrap` shows something readable.
impl fmt::Debug for ScenarioError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl Scenario {
    /// Reads a scenario file, and the files that it applies or includes. `FILE#NAME` is one case of a matrix.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, ScenarioError> {
        Self::new(format::load(path.as_ref(), providers::vocabulary()))
    }

    /// Each case of the file's matrix, or else its one scenario.
    pub fn cases_from_file(path: impl AsRef<Path>) -> Result<Vec<Self>, ScenarioError> {
        let cases = format::load_cases(path.as_ref(), providers::vocabulary()).map_err(ScenarioError)?;
        Ok(cases.into_iter().map(|loaded| Self(loaded.into())).collect())
    }

    /// Reads a scenario from text. It can apply objects, but no files.
    pub fn from_yaml(text: &str) -> Result<Self, ScenarioError> {
        Self::new(format::parse("scenario", text.as_bytes(), &NoFiles, providers::vocabulary()))
    }

    /// The scenarios that `lbsim list` shows.
    pub fn library() -> Result<Vec<Self>, ScenarioError> {
        let vocabulary = providers::vocabulary();
        library::all().iter().map(|entry| Self::new(entry.load(vocabulary))).collect()
    }

    /// The name of its file, without folder and extension, or of its case.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    fn new(loaded: Result<Loaded, format::Error>) -> Result<Self, ScenarioError> {
        loaded.map(|loaded| Self(loaded.into())).map_err(ScenarioError)
    }
}
