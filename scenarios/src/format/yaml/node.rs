use std::rc::Rc;
use std::str::FromStr;

use serde_json::Value;

use super::scalar;
use crate::format::error::{Problem, Result, Span};
use crate::model::suggest;

/// Cheap to clone, which is all that an alias does.
#[derive(Clone, Debug)]
pub struct Node {
    pub span: Span,
    pub line: usize,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Scalar { text: Rc<str>, quoted: bool },
    List(Rc<[Node]>),
    Map(Rc<[Entry]>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: Rc<str>,
    pub key: Span,
    pub value: Node,
}

impl Node {
    pub fn problem(&self, message: impl Into<String>) -> Problem {
        Problem::new(self.span, message)
    }

    pub fn mistyped(&self, expected: &str) -> Problem {
        let found = match &self.kind {
            _ if self.is_null() => "nothing".to_owned(),
            Kind::Scalar { text, .. } if text.len() > 60 || text.contains('\n') => "text".to_owned(),
            Kind::Scalar { text, quoted: true } => format!("the text {text:?}"),
            Kind::Scalar { text, .. } => format!("`{text}`"),
            Kind::List(_) => "a list".to_owned(),
            Kind::Map(_) => "a map".to_owned(),
        };
        self.problem(format!("expected {expected}, found {found}"))
    }

    /// The null, boolean or number that this is, if it is one.
    pub fn literal(&self) -> Option<Value> {
        match &self.kind {
            Kind::Scalar { text, quoted: false } => scalar::resolve(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        self.literal() == Some(Value::Null)
    }

    /// The value under a key, unless it is null or this is no map.
    pub fn get(&self, name: &str) -> Option<&Node> {
        let Kind::Map(entries) = &self.kind else { return None };
        entries
            .iter()
            .find(|entry| &*entry.name == name)
            .map(|entry| &entry.value)
            .filter(|value| !value.is_null())
    }

    /// For the place of a problem: the value under a key, or else this one.
    pub fn at(&self, name: &str) -> &Node {
        self.get(name).unwrap_or(self)
    }

    /// For the place of a problem: as near as there is to a path such as `spec.ports[0].name`.
    pub fn nearest(&self, path: &str) -> &Node {
        let path = path.trim_start_matches(['.', ']']);
        let (step, rest) = match path.strip_prefix('[') {
            Some(inside) => inside.split_once(']').unwrap_or((inside, "")),
            None => path.split_at(path.find(['.', '[']).unwrap_or(path.len())),
        };
        let item = || self.items().ok()?.get(step.parse::<usize>().ok()?);
        self.get(step).or_else(item).filter(|_| !path.is_empty()).map_or(self, |below| below.nearest(rest))
    }

    pub fn entries(&self) -> Result<&[Entry]> {
        match &self.kind {
            Kind::Map(entries) => Ok(entries),
            _ => Err(self.mistyped("a map").help("write `{key: value}`, with a space after each colon")),
        }
    }

    pub fn items(&self) -> Result<&[Node]> {
        match &self.kind {
            Kind::List(items) => Ok(items),
            _ => Err(self.mistyped("a list").help("write `[a, b]`, or one `- item` on each line")),
        }
    }

    pub fn each<T, C: FromIterator<T>>(&self, read: impl FnMut(&Node) -> Result<T>) -> Result<C> {
        self.items()?.iter().map(read).collect()
    }

    /// A scalar as it was written, so that `1.30` does not become `1.3`.
    pub fn text(&self) -> Result<&str> {
        match &self.kind {
            Kind::Scalar { text, .. } if !self.is_null() => Ok(text),
            _ => {
                Err(self.mistyped("text").help("write one value, in quotes if it has `: `, `[` or `{` in it"))
            }
        }
    }

    pub fn string(&self) -> Result<String> {
        self.text().map(str::to_owned)
    }

    pub fn flag(&self) -> Result<bool> {
        let flag = scalar::resolve(self.text().unwrap_or_default()).and_then(|value| value.as_bool());
        flag.ok_or_else(|| self.mistyped("a boolean").help("write `true` or `false`"))
    }

    pub fn number<T: FromStr + PartialOrd + std::fmt::Display>(&self, least: T, most: T) -> Result<T> {
        let number = self.text().ok().and_then(|text| text.parse().ok());
        number.filter(|number| *number >= least && *number <= most).ok_or_else(|| {
            self.mistyped("a whole number in range").help(format!("write a number from {least} to {most}"))
        })
    }

    pub fn one_of(&self, what: &str, choices: &[impl AsRef<str>]) -> Result<String> {
        let text = self.text()?;
        let known = choices.iter().any(|choice| choice.as_ref() == text);
        if known { Ok(text.to_owned()) } else { Err(self.unknown(what, choices)) }
    }

    pub fn unknown(&self, what: &str, choices: &[impl AsRef<str>]) -> Problem {
        let text = self.text().unwrap_or_default();
        self.problem(format!("unknown {what} `{text}`")).help(suggest(text, choices))
    }

    pub fn to_json(&self) -> Value {
        match &self.kind {
            Kind::Scalar { text, .. } => self.literal().unwrap_or_else(|| Value::String(text.to_string())),
            Kind::List(items) => items.iter().map(Self::to_json).collect(),
            Kind::Map(entries) => entries.iter().map(|entry| (&*entry.name, entry.value.to_json())).collect(),
        }
    }

    /// Visits this value and every value below it.
    pub fn walk(&self, visit: &mut impl FnMut(&Node) -> Result<()>) -> Result<()> {
        visit(self)?;
        match &self.kind {
            Kind::Scalar { .. } => Ok(()),
            Kind::List(items) => items.iter().try_for_each(|item| item.walk(visit)),
            Kind::Map(entries) => entries.iter().try_for_each(|entry| entry.value.walk(visit)),
        }
    }
}

/// A YAML text as JSON, or `None` if it is not one document. Whatever is below one of `keys` stays as it was written.
pub fn read_keeping_text(yaml: &str, keys: &[&str]) -> Option<Value> {
    fn convert(node: &Node, keys: &[&str], is_text: bool) -> Value {
        match &node.kind {
            Kind::Scalar { .. } if is_text => node.text().ok().into(),
            Kind::Scalar { .. } => node.to_json(),
            Kind::List(items) => items.iter().map(|item| convert(item, keys, is_text)).collect(),
            Kind::Map(entries) => {
                let field = |Entry { name, value, .. }: &Entry| {
                    (name.to_string(), convert(value, keys, is_text || keys.contains(&&**name)))
                };
                entries.iter().map(field).collect()
            }
        }
    }
    match &super::documents(yaml).ok()?[..] {
        [] => Some(Value::Null),
        [only] => Some(convert(only, keys, false)),
        _ => None,
    }
}
