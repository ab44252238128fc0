use super::ProviderName;

/// A failure that is reported, and fails no command for as long as it happens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KnownFailure {
    pub scenario: String,
    pub check: String,
    /// A substring of what was expected or found.
    pub message: Option<String>,
    /// The provider in whose generated and swept runs the same failure is known too.
    pub explored: Option<ProviderName>,
    /// It depends on the seed, so a pass does not show that it is mended.
    pub sometimes: bool,
    pub line: usize,
}
