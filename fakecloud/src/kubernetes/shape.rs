//! What passing through the real server's Go types does to JSON: wrong types are refused, and unknown
//! fields and empty values vanish.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use serde_json::{Map, Value};

#[derive(Debug)]
pub enum Shape {
    Any,
    Text,
    Base64,
    Int32,
    Int64,
    Bool,
    IntOrText,
    Time,
    MicroTime,
    Map(&'static Shape),
    List(&'static Shape, Merge),
    Struct(&'static [Field]),
    /// A struct of which only some fields are described; the others are kept as they come.
    Open(&'static [Field]),
}

/// How a strategic merge patch treats a list.
#[derive(Clone, Copy, Debug)]
pub enum Merge {
    Replace,
    Set,
    ByKey(&'static str),
}

#[derive(Debug)]
pub struct Field {
    name: &'static str,
    shape: Shape,
    presence: Presence,
}

#[derive(Debug, PartialEq)]
enum Presence {
    UnlessEmpty,
    IfSet,
    Always,
}

/// A field that vanishes when it holds its zero value.
pub const fn field(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, presence: Presence::UnlessEmpty }
}

/// A field whose zero value differs from its absence.
pub const fn optional(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, presence: Presence::IfSet }
}

/// A field that is shown even if it was never set.
pub const fn always(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, presence: Presence::Always }
}

#[derive(Debug, thiserror::Error)]
#[error("{} must be {expected}", if path.is_empty() { "the object" } else { path.trim_start_matches('.') })]
pub struct WrongType {
    pub path: String,
    expected: &'static str,
}

impl WrongType {
    fn within(self, segment: impl std::fmt::Display) -> Self {
        Self { path: format!("{segment}{}", self.path), ..self }
    }
}

impl Shape {
    pub fn normalize(&self, value: &mut Value) -> Result<(), WrongType> {
        if value.is_null() {
            *value = self.zero();
            if value.is_null() {
                return Ok(());
            }
        }
        match (self, value) {
            (Self::Any, _)
            | (Self::Text | Self::IntOrText, Value::String(_))
            | (Self::Bool, Value::Bool(_)) => Ok(()),
            (Self::Base64, Value::String(text)) => {
                text.retain(|letter| !matches!(letter, '\r' | '\n'));
                BASE64_STANDARD.decode(&text).map(drop).map_err(|_| self.mismatch())
            }
            (Self::Int64, value) if value.is_i64() => Ok(()),
            (Self::Int32 | Self::IntOrText, value) if is_int32(value) => Ok(()),
            (Self::Time | Self::MicroTime, Value::String(text)) => self.normalize_time(text),
            (Self::Map(shape), Value::Object(map)) => (map.iter_mut()).try_for_each(|(key, item)| {
                shape.normalize(item).map_err(|e| e.within(format_args!("[{key}]")))
            }),
            (Self::List(shape, _), Value::Array(items)) => (items.iter_mut().enumerate())
                .try_for_each(|(i, item)| shape.normalize(item).map_err(|e| e.within(format_args!("[{i}]")))),
            (Self::Struct(fields), Value::Object(map)) => normalize_fields(fields, map, false),
            (Self::Open(fields), Value::Object(map)) => normalize_fields(fields, map, true),
            _ => Err(self.mismatch()),
        }
    }

    /// The shape of what an object of this shape holds under `key`.
    pub fn child(&self, key: &str) -> &Shape {
        match self {
            Self::Map(shape) => shape,
            Self::Struct(fields) | Self::Open(fields) => {
                fields.iter().find(|field| field.name == key).map_or(&Self::Any, |field| &field.shape)
            }
            _ => &Self::Any,
        }
    }

    fn normalize_time(&self, text: &mut String) -> Result<(), WrongType> {
        let time: Timestamp = text.parse().map_err(|_| self.mismatch())?;
        if matches!(self, Self::Time) {
            if !has_layout(text, "9999-99-99T99:99:59Z") {
                *text = format!("{time:.0}");
            }
            return Ok(());
        }
        if has_layout(text, "9999-99-99T99:99:59.999999Z") {
            return Ok(());
        }
        // Go's layout for these takes six digits, no more and no fewer.
        let fraction = text.split_once('.').map_or("", |(_, fraction)| fraction);
        if fraction.bytes().take_while(u8::is_ascii_digit).count() != 6 {
            return Err(self.mismatch());
        }
        *text = format!("{time:.6}");
        Ok(())
    }

    fn zero(&self) -> Value {
        match self {
            Self::Text | Self::Base64 => "".into(),
            Self::Int32 | Self::Int64 | Self::IntOrText => 0.into(),
            Self::Bool => false.into(),
            Self::Struct(_) | Self::Open(_) => Map::new().into(),
            Self::Any | Self::Time | Self::MicroTime | Self::Map(_) | Self::List(..) => Value::Null,
        }
    }

    fn mismatch(&self) -> WrongType {
        let expected = match self {
            Self::Any | Self::Text => "a string",
            Self::Base64 => "a base64 string",
            Self::Int32 => "a 32-bit integer",
            Self::Int64 => "an integer",
            Self::Bool => "true or false",
            Self::IntOrText => "a 32-bit integer or a string",
            Self::Time => "an RFC 3339 time",
            Self::MicroTime => "an RFC 3339 time with six decimals",
            Self::List(..) => "a list",
            Self::Map(_) | Self::Struct(_) | Self::Open(_) => "an object",
        };
        WrongType { path: String::new(), expected }
    }
}

/// Goes by the keys that are there, which are far fewer than the fields.
fn normalize_fields(fields: &[Field], map: &mut Map<String, Value>, is_open: bool) -> Result<(), WrongType> {
    for field in fields.iter().filter(|field| field.presence == Presence::Always) {
        if !map.contains_key(field.name) {
            map.insert(field.name.into(), Value::Null);
        }
    }
    let mut vanishing = Vec::new();
    for (key, value) in map.iter_mut() {
        let stays = match fields.iter().find(|field| field.name == key) {
            Some(field) => field.normalize(value)?,
            None => is_open,
        };
        vanishing.extend((!stays).then(|| key.clone()));
    }
    for key in vanishing {
        map.remove(&key);
    }
    Ok(())
}

impl Field {
    /// Returns whether the field is shown.
    fn normalize(&self, value: &mut Value) -> Result<bool, WrongType> {
        let always = self.presence == Presence::Always;
        if always || !value.is_null() {
            self.shape.normalize(value).map_err(|error| error.within(format_args!(".{}", self.name)))?;
        }
        Ok(always || !value.is_null() && (self.presence == Presence::IfSet || !is_empty(value)))
    }
}

/// A digit in `layout` stands for any digit up to it.
fn has_layout(text: &str, layout: &str) -> bool {
    let fits =
        |(byte, bound): (u8, u8)| byte == bound || byte.is_ascii_digit() && (byte..=b'9').contains(&bound);
    text.len() == layout.len() && text.bytes().zip(layout.bytes()).all(fits)
}

fn is_int32(value: &Value) -> bool {
    value.as_i64().is_some_and(|number| i32::try_from(number).is_ok())
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(set) => !set,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.is_empty(),
    }
}
