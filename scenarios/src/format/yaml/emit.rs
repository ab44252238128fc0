//! Writes YAML as a person would: keys in a chosen order, and on one line whatever fits on one.

use std::fmt::{self, Write};

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::scalar;

const WIDTH: usize = 120;

pub enum Out {
    /// Ready to print, with any quotes it needs.
    Scalar(String),
    List(Vec<Out>),
    Map(Record),
}

#[derive(Default)]
pub struct Record(Vec<(String, Out)>);

impl Record {
    pub fn of(key: &str, value: impl Into<Out>) -> Self {
        Self::default().and(key, value)
    }

    pub fn and(mut self, key: &str, value: impl Into<Out>) -> Self {
        self.0.push((quote(key), value.into()));
        self
    }

    /// A whole file. The list under `listed` always gets a line for each item.
    pub fn to_document(&self, listed: &str) -> String {
        let mut text = String::new();
        for (key, value) in &self.0 {
            write_entry(&mut text, key, value, 0, key == listed);
        }
        text
    }
}

impl Out {
    pub fn text(text: impl fmt::Display) -> Self {
        Self::Scalar(quote(&text.to_string()))
    }

    /// A number, a boolean, or a word that needs no quotes.
    pub fn bare(value: impl fmt::Display) -> Self {
        Self::Scalar(value.to_string())
    }

    pub fn list<T>(items: impl IntoIterator<Item = T>, out: impl FnMut(T) -> Out) -> Self {
        Self::List(items.into_iter().map(out).collect())
    }

    /// With the keys in the order in which `value` gives them.
    pub fn of(value: &(impl Serialize + ?Sized)) -> Self {
        serde_json::to_vec(value)
            .and_then(|json| serde_json::from_slice(&json))
            .expect("every key is a string")
    }

    fn is_empty(&self) -> bool {
        match self {
            Self::Scalar(_) => false,
            Self::List(items) => items.is_empty(),
            Self::Map(record) => record.0.is_empty(),
        }
    }

    /// The one-line form, if it fits in the line or there is no other.
    fn inline(&self, column: usize) -> Option<String> {
        let line = self.to_string();
        (column + line.len() <= WIDTH || self.is_empty() || matches!(self, Self::Scalar(_))).then_some(line)
    }
}

impl From<Record> for Out {
    fn from(record: Record) -> Self {
        Self::Map(record)
    }
}

impl<'de> Deserialize<'de> for Out {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Fields;
        impl<'de> Visitor<'de> for Fields {
            type Value = Record;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Record, A::Error> {
                std::iter::from_fn(|| map.next_entry::<String, Out>().transpose())
                    .try_fold(Record::default(), |record, entry| {
                        entry.map(|(key, value)| record.and(&key, value))
                    })
            }
        }
        let raw = <&RawValue>::deserialize(deserializer)?;
        let read = match raw.get().as_bytes().first() {
            Some(b'{') => raw.deserialize_map(Fields).map(Self::Map),
            Some(b'[') => Vec::deserialize(raw).map(Self::List),
            Some(b'"') => String::deserialize(raw).map(Self::text),
            _ => Ok(Self::bare(raw)),
        };
        read.map_err(serde::de::Error::custom)
    }
}

impl fmt::Display for Out {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(text) => f.write_str(text),
            Self::List(items) => {
                write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Map(record) => write!(f, "{{{record}}}"),
        }
    }
}

/// The entries on one line, without braces.
impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (key, value)) in self.0.iter().enumerate() {
            write!(f, "{}{key}: {value}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}

fn write_entry(text: &mut String, key: &str, value: &Out, indent: usize, unfold: bool) {
    match value.inline(indent + key.len() + 2).filter(|_| !unfold || value.is_empty()) {
        Some(line) => text.extend([key, ": ", &line, "\n"]),
        None => {
            text.extend([key, ":\n", &" ".repeat(indent + 2)]);
            write_block(text, value, indent + 2);
        }
    }
}

/// Starts where the text ends, which must be at column `indent`.
fn write_block(text: &mut String, value: &Out, indent: usize) {
    let margin = |index| " ".repeat(if index == 0 { 0 } else { indent });
    match value {
        Out::Map(Record(entries)) if !entries.is_empty() => {
            for (index, (key, value)) in entries.iter().enumerate() {
                text.push_str(&margin(index));
                write_entry(text, key, value, indent, false);
            }
        }
        Out::List(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                text.extend([&margin(index), "- "]);
                let is_one_entry = matches!(item, Out::Map(Record(entries)) if entries.len() == 1);
                match item.inline(indent + 2).filter(|_| !is_one_entry) {
                    Some(line) => text.extend([&line, "\n"]),
                    None => write_block(text, item, indent + 2),
                }
            }
        }
        _ => text.extend([&value.to_string(), "\n"]),
    }
}

fn quote(text: &str) -> String {
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphanumeric() || "/$".contains(first))
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || " -_./*=+$():".contains(character))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && scalar::resolve(text).is_none();
    let is_printable = |character: char| matches!(character, ' '..='~') || character.is_alphanumeric();
    if is_plain {
        return text.to_owned();
    }
    if text.contains('"') && text.chars().all(is_printable) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let mut quoted = String::from('"');
    for character in text.chars() {
        // Writing to a string cannot fail.
        let _ = match character {
            '"' | '\\' => write!(quoted, "\\{character}"),
            '\n' => write!(quoted, "\\n"),
            _ if is_printable(character) => write!(quoted, "{character}"),
            ..='\u{ffff}' => write!(quoted, "\\u{:04x}", u32::from(character)),
            _ => write!(quoted, "\\U{:08x}", u32::from(character)),
        };
    }
    quoted + "\""
}
