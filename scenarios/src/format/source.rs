//! A file's bytes as text.

use std::io::{self, Read};
use std::path::Path;

use super::error::{Error, Problem, Span};
use crate::model::limits;

pub struct Source {
    pub name: String,
    pub text: String,
}

pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    read_limited(std::fs::File::open(path)?)
}

/// Stops just past the size limit, so that an endless input is refused too.
pub fn read_limited(input: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Source {
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() > limits::FILE_BYTES {
            let message = format!("the file is larger than {} MiB", limits::FILE_BYTES >> 20);
            return Err(Error::about(name, message, Some("split it into several files".to_owned())));
        }
        // It goes by the byte order mark, if there is one.
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let is_unreadable = |character: char| {
            is_malformed && character == char::REPLACEMENT_CHARACTER
                || character.is_ascii_control() && !character.is_ascii_whitespace()
        };
        // What follows such a character may be anything, and must not reach the terminal.
        let end = text.find(is_unreadable);
        let source = Self { name: name.to_owned(), text: text[..end.unwrap_or(text.len())].to_owned() };
        let Some(start) = end else { return Ok(source) };
        let problem = Problem::new(Span { start, end: start }, "this is not UTF-8 or UTF-16 text");
        Err(problem.help("save the file as UTF-8, without control characters").locate(&source))
    }
}
