//! The kinds of value in a file, and the macros that define its maps.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Error, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::{Address, KubernetesVersion, Malformed, ObjectRef, Port, ServiceName, Times, duration};

/// A map with fixed keys: what messages call it, and for each key its type and what it is for.
macro_rules! record {
    ($(#[$meta:meta])* $name:ident is $what:literal { $($(#[$own:meta])* $key:ident: $type:ty = $doc:literal,)+ }) => {
        #[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
        #[serde(rename = $what, rename_all = "kebab-case", deny_unknown_fields)]
        $(#[$meta])*
        pub struct $name {
            $(#[doc = $doc] #[serde(skip_serializing_if = "Optional::is_absent")] $(#[$own])* pub $key: $type,)+
        }
    };
}

/// A value that has several forms. `$what` tells the reader how to pick one.
macro_rules! forms {
    ($name:ident is $what:literal { $($variant:ident($type:ty) = $word:literal,)+ }) => {
        #[derive(serde::Serialize, schemars::JsonSchema)]
        #[serde(untagged)]
        pub enum $name { $($variant($type),)+ }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[derive(serde::Deserialize)]
                #[serde(rename = $what)]
                enum Tagged { $(#[serde(rename = $word)] $variant($type),)+ }
                Ok(match Tagged::deserialize(deserializer)? { $(Tagged::$variant(value) => Self::$variant(value),)+ })
            }
        }
    };
}

pub trait Optional {
    fn is_absent(&self) -> bool {
        false
    }
}

impl<T> Optional for Option<T> {
    fn is_absent(&self) -> bool {
        self.is_none()
    }
}

impl Optional for String {}
impl Optional for serde::de::IgnoredAny {}
impl Optional for crate::model::TaintEffect {}
impl<T> Optional for Vec<T> {}
impl<T> Optional for Text<T> {}
impl<K, V> Optional for serde_json::Map<K, V> {}
impl<K, V> Optional for std::collections::BTreeMap<K, V> {}

/// A value that is written as one short text.
pub struct Text<T>(pub T);

pub trait Short: Sized {
    /// Whether it may look like a number, and then needs no quotes.
    const IS_NUMERIC: bool = false;

    fn read<E: Error>(text: &str) -> Result<Self, E>;
    fn write(&self) -> String;
    fn schema() -> Schema {
        if Self::IS_NUMERIC {
            Scalar::json_schema(&mut SchemaGenerator::default())
        } else {
            json_schema!({ "type": "string" })
        }
    }
}

fn malformed<E: Error>(Malformed { expected, help, .. }: Malformed) -> E {
    E::invalid_value(Unexpected::Other(help), &expected)
}

macro_rules! parsed {
    ($($type:ty: $is_numeric:literal),+) => {$(
        impl Short for $type {
            const IS_NUMERIC: bool = $is_numeric;

            fn read<E: Error>(text: &str) -> Result<Self, E> {
                text.parse().map_err(malformed)
            }

            fn write(&self) -> String {
                self.to_string()
            }
        }
    )+};
}

parsed!(Address: false, KubernetesVersion: true, ObjectRef: false, Port: true, ServiceName: false);

impl Short for Duration {
    fn read<E: Error>(text: &str) -> Result<Self, E> {
        duration::parse(text).map_err(malformed)
    }

    fn write(&self) -> String {
        duration::Human(*self).to_string()
    }

    fn schema() -> Schema {
        json_schema!({"anyOf": [{"type": "string", "pattern": r"^(0|([0-9]+(\.[0-9]+)? ?[a-zµ]+ ?)+)$"}, {"const": 0}]})
    }
}

pub struct Whole<const LEAST: usize, const MOST: usize>(pub usize);

impl<const LEAST: usize, const MOST: usize> Short for Whole<LEAST, MOST> {
    const IS_NUMERIC: bool = true;

    fn read<E: Error>(text: &str) -> Result<Self, E> {
        let help = || format!("write a number from {LEAST} to {MOST}");
        let number = text.parse().ok().filter(|number| (LEAST..=MOST).contains(number));
        number
            .map(Self)
            .ok_or_else(|| E::invalid_type(Unexpected::Other(&help()), &"a whole number in range"))
    }

    fn write(&self) -> String {
        self.0.to_string()
    }

    fn schema() -> Schema {
        json_schema!({ "type": "integer", "minimum": LEAST, "maximum": MOST })
    }
}

impl Short for Times {
    const IS_NUMERIC: bool = true;

    fn read<E: Error>(text: &str) -> Result<Self, E> {
        let count = text.parse().ok().filter(|count| *count > 0).map(Self::Count);
        let help = Unexpected::Other("write a number from 1 up, or `always`");
        count
            .or((text == "always").then_some(Self::Always))
            .ok_or_else(|| E::invalid_type(help, &"a whole number in range"))
    }

    fn write(&self) -> String {
        if let Self::Count(count) = self { count.to_string() } else { "always".into() }
    }

    fn schema() -> Schema {
        json_schema!({ "anyOf": [{ "type": "integer", "minimum": 1 }, { "const": "always" }] })
    }
}

/// A word or a number, as it was written.
impl Short for String {
    const IS_NUMERIC: bool = true;

    fn read<E: Error>(text: &str) -> Result<Self, E> {
        Ok(text.into())
    }

    fn write(&self) -> String {
        self.clone()
    }
}

impl<'de, T: Short> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Parser<T>(PhantomData<T>);
        impl<T: Short> Visitor<'_> for Parser<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("text")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
                T::read(text)
            }
        }
        deserializer.deserialize_str(Parser(PhantomData)).map(Self)
    }
}

impl<T: Short> Serialize for Text<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = self.0.write();
        match text.parse::<u64>() {
            Ok(number) if T::IS_NUMERIC => number.serialize(serializer),
            _ => text.serialize(serializer),
        }
    }
}

impl<T: Short> JsonSchema for Text<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<T>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        T::schema()
    }
}

/// For the schema: text, or a number or boolean that is read as it was written.
#[derive(JsonSchema)]
#[schemars(inline, description = "", extend("type" = ["string", "number", "boolean"]))]
pub struct Scalar;
