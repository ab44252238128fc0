//! Bad input: what is wrong, where, and what to do about it.

use std::fmt;

use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, SourceCode};

use super::source::Source;
use crate::model::{printable, printable_line};

/// A longer line, such as one of minified JSON, would bury the message.
const LONGEST_QUOTED_LINE: usize = 400;

/// A range of bytes in a source's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

pub type Result<T> = std::result::Result<T, Problem>;

/// Something wrong at a place in the file being read.
#[derive(Debug)]
pub struct Problem {
    span: Span,
    message: String,
    help: Option<String>,
    /// Set when the place is in another file, which this one applies.
    elsewhere: Option<Error>,
}

impl Problem {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: None, elsewhere: None }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn in_case(self, name: &str) -> Self {
        Self { message: format!("{} (in the case {name})", self.message), ..self }
    }

    pub fn locate(self, source: &Source) -> Error {
        if let Some(error) = self.elsewhere {
            return error;
        }
        let text = &source.text;
        let start = text.floor_char_boundary(self.span.start);
        let line_start = text[..start].rfind(['\n', '\r']).map_or(0, |newline| newline + 1);
        let line_end = text[start..].find(['\n', '\r']).map_or(text.len(), |length| start + length);
        let line = text[..start].matches('\n').count() + 1;
        let column = text[line_start..start].chars().count() + 1;
        let mut nearby = text.lines().skip(line.saturating_sub(2)).take(3);
        let is_quotable = |line: &str| {
            line.len() <= LONGEST_QUOTED_LINE && line.split('\t').all(|part| printable(part) == part)
        };
        let quotable = start < text.len() && nearby.all(is_quotable);
        let span = Span { start, end: text.floor_char_boundary(self.span.end.clamp(start, line_end)) };
        Error(Box::new(Details {
            place: format!("{}:{line}:{column}", source.name),
            message: self.message,
            help: self.help,
            quote: quotable.then(|| (text.clone(), span)),
        }))
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self { elsewhere: Some(error), ..Self::new(Span::default(), "") }
    }
}

/// Displays as `file:line:column: message`; `render` adds the quoted line and the suggestion.
#[derive(Debug, thiserror::Error)]
#[error("{}: {}", printable_line(&.0.place), printable(&.0.message))]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    place: String,
    message: String,
    help: Option<String>,
    quote: Option<(String, Span)>,
}

impl Error {
    /// An error about a file as a whole.
    pub fn about(file: impl fmt::Display, message: impl Into<String>, help: Option<String>) -> Self {
        Self(Box::new(Details { place: file.to_string(), message: message.into(), help, quote: None }))
    }

    /// For a text that the user did not write, and should not be shown.
    pub fn moved_to(self, place: &str) -> Self {
        Self::about(place, self.0.message, self.0.help)
    }

    pub fn render(&self, colour: bool) -> String {
        let theme = if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
        let mut text = String::new();
        let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
        handler.render_report(&mut text, self).map_or_else(|_| self.to_string(), |()| text)
    }
}

impl Diagnostic for Error {
    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(printable(self.0.help.as_ref()?)))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.0.quote.as_ref()?.0)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let (_, span) = self.0.quote.as_ref()?;
        Some(Box::new(std::iter::once(LabeledSpan::underline(span.start..span.end))))
    }
}
