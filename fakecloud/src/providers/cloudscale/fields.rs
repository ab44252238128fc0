//! Reads the fields of a request body, with the API's own wording for what is wrong.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::{Map, Value};
use uuid::Uuid;

use super::error::{ApiError, Result};
use super::resource::Tags;

pub type Object = Map<String, Value>;

/// What is wrong with a value, without the name of its field.
pub type Parsed<T> = Result<T, String>;

const NAME_CHARS_MAX: usize = 255;
const TAG_VALUE_CHARS_MAX: usize = 256;

/// A JSON object in which `null` means absent.
#[derive(Clone, Copy)]
pub struct Fields<'a>(&'a Object);

impl<'a> Fields<'a> {
    pub fn new(object: &'a Object, known: &[&str]) -> Result<Self> {
        Self(object).only(known, "Unknown field.")
    }

    pub fn patch(object: &'a Object, changeable: &[&str]) -> Result<Self> {
        if Self(object).attributes() > 1 {
            return Err(ApiError::bad_request("To keep changes atomic: Only one attribute at a time."));
        }
        Self(object).only(changeable, "This field cannot be changed.")
    }

    fn only(self, allowed: &[&str], problem: &str) -> Result<Self> {
        match self.0.iter().find(|(name, value)| !value.is_null() && !allowed.contains(&name.as_str())) {
            Some((name, _)) => Err(ApiError::field(name, problem)),
            None => Ok(self),
        }
    }

    /// How many fields say something. Terraform adds an empty `http` to every patch of a monitor.
    pub fn attributes(self) -> usize {
        let says_nothing = |name: &str, value: &Value| match value {
            Value::Object(object) => name == "http" && object.is_empty(),
            other => other.is_null(),
        };
        self.0.iter().filter(|(name, value)| !says_nothing(name, value)).count()
    }

    pub fn optional<T>(self, name: &str, parse: impl FnOnce(&'a Value) -> Parsed<T>) -> Result<Option<T>> {
        let value = self.0.get(name).filter(|value| !value.is_null());
        value.map(parse).transpose().map_err(|problem| ApiError::field(name, problem))
    }

    pub fn required<T>(self, name: &str, parse: impl FnOnce(&'a Value) -> Parsed<T>) -> Result<T> {
        self.optional(name, parse)?.ok_or_else(|| ApiError::field(name, "This field is required."))
    }

    /// Overwrites `target` if the field is present.
    pub fn assign<T>(
        self,
        name: &str,
        parse: impl FnOnce(&'a Value) -> Parsed<T>,
        target: &mut T,
    ) -> Result<()> {
        if let Some(value) = self.optional(name, parse)? {
            *target = value;
        }
        Ok(())
    }

    pub fn tags(self) -> Result<Tags> {
        Ok(self.optional("tags", tags)?.unwrap_or_default())
    }
}

pub fn text(value: &Value) -> Parsed<&str> {
    value.as_str().ok_or_else(|| "Not a valid string.".to_owned())
}

pub fn name(value: &Value) -> Parsed<String> {
    match text(value)? {
        name if name.trim().is_empty() => Err("This field may not be blank.".to_owned()),
        name if name.chars().count() > NAME_CHARS_MAX => {
            Err(format!("Ensure this field has no more than {NAME_CHARS_MAX} characters."))
        }
        name => Ok(name.to_owned()),
    }
}

pub fn boolean(value: &Value) -> Parsed<bool> {
    value.as_bool().ok_or_else(|| "Must be a valid boolean.".to_owned())
}

pub fn object(value: &Value) -> Parsed<&Object> {
    value.as_object().ok_or_else(|| "Expected a dictionary of items.".to_owned())
}

pub fn list<'a, T>(item: impl Fn(&'a Value) -> Parsed<T>) -> impl Fn(&'a Value) -> Parsed<Vec<T>> {
    move |value| value.as_array().ok_or("Expected a list of items.")?.iter().map(&item).collect()
}

pub fn integer(value: &Value) -> Parsed<i64> {
    value.as_i64().ok_or_else(|| "A valid integer is required.".to_owned())
}

pub fn between(min: u32, max: u32) -> impl Fn(&Value) -> Parsed<u32> {
    move |value| {
        let number = u32::try_from(integer(value)?).ok().filter(|number| (min..=max).contains(number));
        number.ok_or_else(|| format!("Ensure this value is between {min} and {max}."))
    }
}

pub fn positive(value: &Value) -> Parsed<u32> {
    between(1, i32::MAX.unsigned_abs())(value)
}

pub fn port(field: &str) -> impl Fn(&Value) -> Parsed<u16> {
    move |value| {
        let port = u16::try_from(integer(value)?).ok().filter(|port| *port > 0);
        port.ok_or_else(|| format!("The {field} must be between 1 and 65535."))
    }
}

pub fn one_of(choices: &'static [&'static str]) -> impl Fn(&Value) -> Parsed<&'static str> {
    move |value| {
        let choice = choices.iter().find(|choice| value == *choice);
        choice.copied().ok_or_else(|| format!("{value} is not valid. Expect one of: {}.", choices.join(", ")))
    }
}

pub fn uuid(value: &Value) -> Parsed<Uuid> {
    value.as_str().and_then(|id| id.parse().ok()).ok_or_else(|| "Must be a valid UUID.".to_owned())
}

/// The id of another resource, which `find` looks up.
pub fn reference<T>(find: impl FnOnce(Uuid) -> Option<T>) -> impl FnOnce(&Value) -> Parsed<T> {
    move |value| find(uuid(value)?).ok_or_else(|| format!("The object with uuid {value} does not exist."))
}

pub fn address(value: &Value) -> Parsed<IpAddr> {
    text(value)?.parse().map_err(|_| format!("{value} is not a valid IPv4 or IPv6 address."))
}

/// A network with a prefix length and no host bits.
pub fn cidr(value: &Value) -> Parsed<IpNet> {
    let network = text(value)?.parse().ok().filter(|network: &IpNet| network.trunc() == *network);
    network.ok_or_else(|| format!("Enter a valid network address in CIDR notation, not {value}."))
}

pub fn tags(value: &Value) -> Parsed<Tags> {
    let tag = |(key, value): (&String, &Value)| {
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) {
            return Err(format!("The key {key:?} may hold only letters, digits, underscores and hyphens."));
        }
        match text(value)? {
            value if value.chars().count() <= TAG_VALUE_CHARS_MAX => Ok((key.clone(), value.to_owned())),
            _ => Err(format!("The value of {key:?} has more than {TAG_VALUE_CHARS_MAX} characters.")),
        }
    };
    object(value)?.iter().map(tag).collect()
}
