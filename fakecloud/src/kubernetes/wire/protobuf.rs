//! The protobuf bodies that kubectl and Helm send, as JSON.
//!
//! `messages.txt` gives each message's fields by number, name and type. Before a type, `[]` is a list, `{}` a map and
//! `*` a value whose zero differs from its absence. A field that it lacks is refused unless it holds nothing.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::kubernetes::json::Json;
use crate::model::protobuf::{Content, MAGIC, field, take_field};

/// By number, each field's name and type.
type Fields = BTreeMap<u64, (&'static str, &'static str)>;

static MESSAGES: LazyLock<BTreeMap<&str, Fields>> = LazyLock::new(|| {
    let field = |text: &'static str| {
        let (number, rest) = text.split_once(' ')?;
        Some((number.parse().ok()?, rest.split_once(' ')?))
    };
    let messages = include_str!("messages.txt").lines().filter_map(|line| line.split_once(": "));
    messages.map(|(name, fields)| (name, fields.split(", ").filter_map(field).collect())).collect()
});

/// How deep a field that is not known is searched for anything but zeros.
const UNKNOWN_DEPTH: usize = 4;

#[derive(Debug, thiserror::Error)]
pub enum Unread {
    #[error("the body is not a Kubernetes protobuf message")]
    Malformed,
    #[error(
        "{0} is not read from protobuf here; send JSON, as with `--dry-run=client -o yaml | kubectl apply -f -`"
    )]
    Unknown(String),
}

pub fn decode(body: &[u8]) -> Result<Value, Unread> {
    let envelope = body.strip_prefix(MAGIC).ok_or(Unread::Malformed)?;
    let mut object = message("Type", field(envelope, 1).ok_or(Unread::Malformed)?)?;
    let content = message(object["kind"].text(), field(envelope, 2).ok_or(Unread::Malformed)?)?;
    json_patch::merge(&mut object, &content);
    Ok(object)
}

fn message(name: &str, mut bytes: &[u8]) -> Result<Value, Unread> {
    let fields = MESSAGES.get(name).ok_or_else(|| Unread::Unknown(format!("the kind {name:?}")))?;
    let mut object = json!({});
    while !bytes.is_empty() {
        let (number, content) = take_field(&mut bytes).ok_or(Unread::Malformed)?;
        let Some(&(key, form)) = fields.get(&number) else {
            if is_zero(content, UNKNOWN_DEPTH) {
                continue;
            }
            return Err(Unread::Unknown(format!("field {number} of {name}")));
        };
        match (form.split_at(form.find(char::is_alphabetic).unwrap_or(0)), content) {
            (("[]", kind), _) => match &mut object[key] {
                Value::Array(items) => items.push(value(kind, content)?),
                absent => *absent = json!([value(kind, content)?]),
            },
            (("{}", kind), Content::Bytes(entry)) => {
                let part =
                    |kind, number| value(kind, Content::Bytes(field(entry, number).unwrap_or_default()));
                object[key][part("text", 1)?.text()] = part(kind, 2)?;
            }
            (("{}", _), Content::Number(_)) => return Err(Unread::Malformed),
            (("", _), Content::Number(0) | Content::Bytes([])) => {}
            ((_, kind), _) => object[key] = value(kind, content)?,
        }
    }
    Ok(object)
}

fn value(kind: &str, content: Content) -> Result<Value, Unread> {
    Ok(match (kind, content) {
        ("int", Content::Number(number)) => number.cast_signed().into(),
        ("bool", Content::Number(number)) => (number != 0).into(),
        ("int" | "bool", _) | (_, Content::Number(_)) => return Err(Unread::Malformed),
        ("text", Content::Bytes(bytes)) => str::from_utf8(bytes).map_err(|_| Unread::Malformed)?.into(),
        ("bytes", Content::Bytes(bytes)) => BASE64_STANDARD.encode(bytes).into(),
        ("Time", Content::Bytes(bytes)) => {
            let time = Timestamp::from_second(message(kind, bytes)?["seconds"].int());
            time.map_err(|_| Unread::Malformed)?.to_string().into()
        }
        ("IntOrString", Content::Bytes(bytes)) => match message(kind, bytes)? {
            parts if parts["isString"] == true => parts["string"].text().into(),
            parts => parts["int"].int().into(),
        },
        (_, Content::Bytes(bytes)) => message(kind, bytes)?,
    })
}

fn is_zero(content: Content, depth: usize) -> bool {
    let Content::Bytes(mut bytes) = content else { return matches!(content, Content::Number(0)) };
    while !bytes.is_empty() {
        if depth == 0 || !take_field(&mut bytes).is_some_and(|(_, inner)| is_zero(inner, depth - 1)) {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHOP: &[u8] = b"k8s\0\x0a\x0f\x0a\x02v1\x12\x09Namespace\x12\x08\x0a\x06\x0a\x04shop";

    #[test]
    fn a_body_is_read_whole_or_refused() {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}});
        assert_eq!(decode(SHOP).unwrap(), namespace);
        assert!((0..SHOP.len()).all(|end| decode(&SHOP[..end]).is_err()));
        assert_eq!(message("Meta", b"\x7a\x02\x08\x00").unwrap(), json!({}));
        assert!(matches!(message("Meta", b"\x7a\x02\x08\x01"), Err(Unread::Unknown(_))));
    }

    #[test]
    fn each_field_of_the_table_is_read_and_has_a_known_type() {
        let text = include_str!("messages.txt");
        let types = MESSAGES
            .values()
            .flat_map(Fields::values)
            .map(|(_, form)| form.trim_start_matches(['[', ']', '{', '}', '*']));
        assert_eq!(types.clone().count(), text.matches([':', ',']).count());
        assert!(
            types
                .into_iter()
                .all(|own| MESSAGES.contains_key(own) || ["text", "int", "bool", "bytes"].contains(&own))
        );
    }
}
