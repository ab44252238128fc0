//! What people and programs get to read about runs.

mod failure;
mod gallery;
mod junit;
mod known;
mod secrets;
mod summary;
mod timeline;
mod trace;
pub mod traffic;

pub use failure::explain;
pub use gallery::{Exhibit, Gallery};
pub use known::KnownFailures;
pub use secrets::Secrets;
pub use summary::{Record, Status, Summary};
pub use timeline::timeline;
pub use trace::{line as trace_line, trace};

/// Text from manifests must stay text: a control character could drive a terminal, and XML forbids most.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => shown.push(character),
            // These reorder the text around them.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.extend(character.escape_default()),
            _ if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') => {
                shown.extend(character.escape_default())
            }
            _ => shown.push(character),
        }
    }
    shown
}

/// The same for what belongs on one line, so that no part of it can pass for a line of lbsim's own.
pub fn printable_line(text: &str) -> String {
    printable(text).replace('\n', "\\n")
}

pub fn shortened(bytes: &[u8], most: usize) -> String {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim();
    match text.floor_char_boundary(most) {
        end if end < text.len() => format!("{}...", &text[..end]),
        _ => text.into(),
    }
}

fn seconds(at: std::time::Duration) -> String {
    format!("{:9.3}s", at.as_secs_f64())
}

/// A word as a POSIX shell needs it written.
pub fn quoted(word: &str) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "-_./=,:+@".contains(character);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
