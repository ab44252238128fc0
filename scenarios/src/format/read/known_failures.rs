//! The file that `--known-failures` names.

use super::fields::Fields;
use crate::format::error::Result;
use crate::format::yaml::Node;
use crate::format::{KnownFailure, Vocabulary, grammar};

/// A file with nothing but comments lists none.
pub fn known_failures(documents: &[Node], vocabulary: &Vocabulary) -> Result<Vec<KnownFailure>> {
    let read = |node: &Node| {
        let fields = Fields::new(node, "a known failure", grammar::KNOWN_FAILURE)?;
        Ok(KnownFailure {
            scenario: fields.need("scenario")?.string()?,
            check: fields.need("check")?.one_of("check", &vocabulary.checks)?,
            message: fields.read("message", Node::string)?,
            explored: fields.read("explored", |node| node.keyword("provider"))?,
            sometimes: fields.or_default("sometimes", Node::flag)?,
            line: node.line,
        })
    };
    let lists: Vec<Vec<_>> = documents.iter().map(|list| list.each(read)).collect::<Result<_>>()?;
    Ok(lists.concat())
}
