//! Lets serde read a tree, with errors that have a place and a hint.
//!
//! A type's serde name is what messages call it. A key without a value counts as absent. A type that parses text says
//! what is wrong with `invalid_type` or `invalid_value`, and passes its hint as the unexpected value.

use std::fmt;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Expected, IntoDeserializer, Unexpected, Visitor};

use super::{Entry, Kind, Node};
use crate::format::error::{Problem, Result};
use crate::model::suggest;

/// The name of an enum whose first variant reads a scalar, and whose second anything else.
const SCALAR_OR_NOT: &str = "scalar or not";
/// How the name of an enum begins whose variants read the same map, each if that has the variant's name as a key.
const BY_SUBJECT: &str = "this ";

/// What the types alone do not say.
pub struct Language<'a> {
    /// Keys that are read by other means, each after the name of the type that has it. `*` ends a prefix.
    pub extra_keys: &'a [(&'a str, &'a str)],
    /// What a key of a type is for.
    pub describe: fn(&str, &str) -> String,
    /// Whether `1` is no text and `"true"` no boolean, as for an API server.
    pub is_strict: bool,
}

impl Language<'_> {
    pub fn read<T: DeserializeOwned>(&self, node: &Node) -> Result<T> {
        T::deserialize(Reader { node, language: self }).map_err(|error| error.at(node))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{self:?}")]
pub enum Error {
    Placed(Box<Problem>),
    Mistyped { expected: String, help: String },
    Malformed { expected: String, help: String },
    Missing(&'static str),
    Other(String),
}

impl Error {
    fn at(self, node: &Node) -> Problem {
        match self {
            Self::Placed(problem) => *problem,
            Self::Mistyped { expected, help } => node.mistyped(&expected).help(help),
            Self::Malformed { expected, help } => {
                node.problem(format!("`{}` is not {expected}", node.text().unwrap_or_default())).help(help)
            }
            Self::Missing(message) => node.problem(message),
            Self::Other(message) => node.problem(message),
        }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::Placed(problem.into())
    }
}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Other(message.to_string())
    }

    fn invalid_type(help: Unexpected, expected: &dyn Expected) -> Self {
        Self::Mistyped { expected: expected.to_string(), help: help.to_string() }
    }

    fn invalid_value(help: Unexpected, expected: &dyn Expected) -> Self {
        Self::Malformed { expected: expected.to_string(), help: help.to_string() }
    }

    fn missing_field(key: &'static str) -> Self {
        Self::Missing(key)
    }
}

type Read<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy)]
struct Reader<'a> {
    node: &'a Node,
    language: &'a Language<'a>,
}

impl<'a> Reader<'a> {
    fn below(self, node: &'a Node) -> Self {
        Self { node, ..self }
    }

    /// `own` and the extra keys of `what`.
    fn keys(self, what: &str, own: &[&'static str]) -> Vec<&'a str> {
        let extras = self.language.extra_keys.iter().filter(|(owner, _)| *owner == what);
        own.iter().copied().chain(extras.map(|(_, key)| *key)).collect()
    }
}

impl<'de> IntoDeserializer<'de, Error> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = Error;

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct identifier
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let expected = (&visitor as &dyn Expected).to_string();
        self.node.to_json().deserialize_any(visitor).map_err(|error| match self.language.is_strict {
            true if expected.starts_with('i') && !expected.contains(' ') => {
                self.node.mistyped("a whole number").help("write one without quotes").into()
            }
            true => self.node.mistyped(&expected).into(),
            false => de::Error::custom(error),
        })
    }

    /// A Kubernetes quantity is text that may be written as a number.
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Read<V::Value> {
        visitor.visit_newtype_struct(Reader {
            language: &Language { is_strict: false, ..*self.language },
            ..self
        })
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if self.language.is_strict && self.node.literal().is_none() {
            return Err(self
                .node
                .mistyped("a boolean")
                .help("write `true` or `false`, without quotes")
                .into());
        }
        visitor.visit_bool(self.node.flag()?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.node.literal().filter(|_| self.language.is_strict) {
            Some(serde_json::Value::Null) => return visitor.visit_str(""),
            Some(_) => return Err(self.node.mistyped("text").help("put it in quotes").into()),
            None => {}
        }
        // A type that parses text can say better than the tree what it wants in place of a list or a map.
        let text = self.node.text();
        match (visitor.visit_str(text.as_deref().unwrap_or_default()), text) {
            (Err(Error::Mistyped { expected, help } | Error::Malformed { expected, help }), Err(_)) => {
                Err(Error::Mistyped { expected, help }.at(self.node).into())
            }
            (_, Err(problem)) => Err(problem.into()),
            (read, Ok(_)) => Ok(read.map_err(|error| error.at(self.node))?),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if self.node.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_seq(SeqDeserializer::new(self.node.items()?.iter().map(|item| self.below(item))))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_map(MapDeserializer::new(
            self.node.entries()?.iter().map(|own| (&*own.name, self.below(&own.value))),
        ))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        what: &'static str,
        own: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        let (entries, keys) = (self.node.entries()?, self.keys(what, own));
        let is_known = |name: &str| {
            keys.iter().any(|key| key.strip_suffix('*').map_or(*key == name, |start| name.starts_with(start)))
        };
        if let Some(entry) = entries.iter().find(|entry| !is_known(&entry.name)) {
            let choices = Vec::from_iter(keys.iter().copied().filter(|key| !key.contains(['*', '$'])));
            return Err(unknown(
                entry,
                format!("unknown key `{}` in {what}", entry.name.escape_debug()),
                &choices,
            ));
        }
        let given = entries.iter().filter(|entry| own.contains(&&*entry.name) && !entry.value.is_null());
        visitor
            .visit_map(MapDeserializer::new(given.map(|entry| (&*entry.name, self.below(&entry.value)))))
            .map_err(|error| {
                let Error::Missing(key) = error else { return error };
                let help = format!("add `{key}`. {}", (self.language.describe)(what, key));
                self.node.problem(format!("{what} needs `{key}`")).help(help).into()
            })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        what: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        let whole = |name: &str| Entry { name: name.into(), key: self.node.span, value: self.node.clone() };
        let entry = if what == SCALAR_OR_NOT {
            whole(variants[usize::from(!matches!(self.node.kind, Kind::Scalar { .. }))])
        } else if what.starts_with(BY_SUBJECT) {
            let is_misspelt = |entry: &&Entry| suggest(&entry.name, variants).ends_with('?');
            let misspelt = self.node.entries()?.iter().find(is_misspelt);
            match (variants.iter().find(|subject| self.node.get(subject).is_some()), misspelt) {
                (Some(subject), _) => whole(subject),
                (None, Some(entry)) if !variants.contains(&&*entry.name) => {
                    return Err(unknown(
                        entry,
                        format!("unknown key `{}` in {what}", entry.name.escape_debug()),
                        variants,
                    ));
                }
                _ => {
                    return Err(self
                        .node
                        .problem(format!("{what} lacks its subject"))
                        .help(suggest("", variants))
                        .into());
                }
            }
        } else if what == "step" {
            name_and_value(self.node)?
        } else {
            return visitor.visit_enum(self.node.one_of(what, variants)?.into_deserializer());
        };
        if !variants.contains(&&*entry.name) {
            return Err(unknown(
                &entry,
                format!("unknown {what} `{}`", entry.name),
                &self.keys(what, variants),
            ));
        }
        visitor.visit_enum(Variant { entry: &entry, language: self.language, is_step: what == "step" })
    }
}

struct Variant<'a> {
    entry: &'a Entry,
    language: &'a Language<'a>,
    is_step: bool,
}

impl<'de> de::EnumAccess<'de> for Variant<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Read<(S::Value, Self)> {
        Ok((seed.deserialize(IntoDeserializer::<Error>::into_deserializer(&*self.entry.name))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_> {
    type Error = Error;

    fn unit_variant(self) -> Read<()> {
        let Entry { name, value, .. } = self.entry;
        let refusal =
            || value.problem(format!("`{name}` takes no value")).help(format!("write `- {name}`")).into();
        if value.is_null() { Ok(()) } else { Err(refusal()) }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Read<S::Value> {
        let Entry { name, key, value } = self.entry;
        let read = seed.deserialize(Reader { node: value, language: self.language });
        if self.is_step && value.is_null() && &**name != "settle" {
            let help = format!("write `{name}: ...`, with what follows indented further than `{name}`");
            return Err(Problem::new(*key, format!("the step `{name}` needs a value")).help(help).into());
        }
        read
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Read<V::Value> {
        de::Deserializer::deserialize_seq(
            Reader { node: &self.entry.value, language: self.language },
            visitor,
        )
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &'static [&'static str], visitor: V) -> Read<V::Value> {
        de::Deserializer::deserialize_map(
            Reader { node: &self.entry.value, language: self.language },
            visitor,
        )
    }
}

fn unknown(entry: &Entry, message: String, choices: &[&str]) -> Error {
    let help = if entry.name.contains(':') {
        "put a space after the colon".into()
    } else {
        suggest(&entry.name, choices)
    };
    Problem::new(entry.key, message).help(help).into()
}

/// A bare word is read as a key without a value.
pub fn name_and_value(node: &Node) -> Result<Entry> {
    match &node.kind {
        Kind::Scalar { text, .. } if !node.is_null() => {
            let value = Node { kind: Kind::Scalar { text: "".into(), quoted: false }, ..node.clone() };
            Ok(Entry { name: text.clone(), key: node.span, value })
        }
        Kind::Map(entries) if entries.len() == 1 => Ok(entries[0].clone()),
        Kind::Map(entries) if entries.len() > 1 => {
            let (first, second) = (&entries[0].name, &entries[1].name);
            let help = format!(
                "indent `{second}` further if it belongs to `{first}`, or start a new step with `- `"
            );
            Err(Problem::new(entries[1].key, format!("one step has both `{first}` and `{second}`"))
                .help(help))
        }
        _ => Err(node.mistyped("a step").help("write one such as `- settle` or `- wait: 30s`")),
    }
}
