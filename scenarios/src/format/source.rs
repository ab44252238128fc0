//! A file's bytes as text, however an editor or a shell saved them.

use std::io::{self, Read};
use std::path::Path;

use super::error::{Error, Problem, Span};
use super::limits;

pub struct Source {
    pub name: String,
    /// Without byte order marks, and with `\n` ending each line.
    pub text: String,
}

/// Stops just past the size limit, so that an endless input is refused too.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Source {
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() > limits::FILE_BYTES {
            let message = format!("the file is larger than {} MiB", limits::FILE_BYTES >> 20);
            return Err(Error::about(name, message, Some("split it into several files".to_owned())));
        }
        let (text, complete) = match bytes {
            [0xff, 0xfe, 0, 0, ..] => utf32(bytes, u32::from_le_bytes),
            [0, 0, 0xfe, 0xff, ..] => utf32(bytes, u32::from_be_bytes),
            [0xff, 0xfe, ..] | [1..=0xff, 0, ..] => utf16(bytes, u16::from_le_bytes),
            [0xfe, 0xff, ..] | [0, 1..=0xff, ..] => utf16(bytes, u16::from_be_bytes),
            _ => utf8(bytes),
        };
        let source = Self { name: name.to_owned(), text: normalise(&text) };
        let is_binary = |character: char| character.is_ascii_control() && !matches!(character, '\n' | '\t');
        let unreadable = source.text.find(is_binary).or((!complete).then_some(source.text.len()));
        let Some(start) = unreadable else { return Ok(source) };
        // What follows may be anything, and must not reach the terminal.
        let readable = Self { text: source.text[..start].to_owned(), ..source };
        let problem = Problem::new(Span { start, end: start }, "this is not UTF-8 or UTF-16 text");
        Err(problem.help("save the file as UTF-8, without control characters").locate(&readable))
    }
}

fn normalise(text: &str) -> String {
    // Joining files leaves their byte order marks at the start of a line; DOS ends a file with Ctrl-Z.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n")
}

/// Each decoder returns the text up to the first fault, and whether that is all of it.
fn utf8(bytes: &[u8]) -> (String, bool) {
    let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    (valid.to_owned(), valid.len() == bytes.len())
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> (String, bool) {
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    let text: String = char::decode_utf16(units).map_while(Result::ok).collect();
    let complete = text.encode_utf16().count() * 2 == bytes.len();
    (text, complete)
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> (String, bool) {
    let text: String = bytes.as_chunks().0.iter().copied().map(unit).map_while(char::from_u32).collect();
    let complete = text.chars().count() * 4 == bytes.len();
    (text, complete)
}
