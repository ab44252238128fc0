//! `${name.path.to.field}` in a step. `$${` is a plain `${`, and `.address` after a CIDR drops its prefix length.

use std::collections::BTreeMap;

use ipnet::IpNet;
use serde_json::Value;

use crate::model::{
    Address, CloudAction, Expectation, FaultKind, NodeAction, ObjectRef, Probe, RequestPattern, Step, suggest,
};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum VariableError {
    #[error("a `${{` is never closed")]
    Unclosed,
    #[error("`${{{path}}}` has no value: there is no `{missing}`; {help}")]
    Missing { path: String, missing: String, help: String },
    #[error("`{template}` gives a value that does not fit here: {cause}")]
    Unfit { template: String, cause: String },
}

type Result<T> = std::result::Result<T, VariableError>;

#[derive(Clone, Debug, Default)]
pub struct Variables(BTreeMap<String, Value>);

impl Variables {
    pub fn set_field(&mut self, name: &str, key: &str, value: Value) {
        if let Value::Object(fields) =
            self.0.entry(name.into()).or_insert_with(|| serde_json::Map::new().into())
        {
            fields.insert(key.into(), value);
        }
    }

    pub fn set(&mut self, name: impl Into<String>, value: Value) {
        self.0.insert(name.into(), value);
    }

    fn get(&self, path: &str) -> Result<Value> {
        let missing = |rest: &str, choices: Vec<String>| {
            let missing = rest.split('.').next().unwrap_or_default().to_owned();
            VariableError::Missing { path: path.to_owned(), help: suggest(&missing, &choices), missing }
        };
        let (mut value, mut rest) = descend(path, |key| self.0.get(key))
            .ok_or_else(|| missing(path, self.0.keys().cloned().collect()))?;
        while !rest.is_empty() {
            if let ("address", Some(Ok(network))) = (rest, value.as_str().map(str::parse::<IpNet>)) {
                return Ok(network.addr().to_string().into());
            }
            (value, rest) =
                descend(rest, |key| child(value, key)).ok_or_else(|| missing(rest, keys(value)))?;
        }
        Ok(value.clone())
    }

    fn fill_text(&self, text: &mut String) -> Result<()> {
        if !text.contains("${") {
            return Ok(());
        }
        let mut filled = String::new();
        for piece in pieces(text)? {
            match piece {
                Piece::Text(text) => filled.push_str(text),
                Piece::Variable(path) => match self.get(path)? {
                    Value::String(text) => filled.push_str(&text),
                    other => filled.push_str(&other.to_string()),
                },
            }
        }
        *text = filled;
        Ok(())
    }

    fn fill_texts<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) -> Result<()> {
        texts.into_iter().try_for_each(|text| self.fill_text(text))
    }

    fn fill(&self, value: &mut Value) -> Result<()> {
        match value {
            Value::String(text) if text.contains("${") => match pieces(text)?[..] {
                [Piece::Variable(path)] => *value = self.get(path)?,
                _ => self.fill_text(text)?,
            },
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.fill(item))?,
            Value::Object(map) => map.values_mut().try_for_each(|item| self.fill(item))?,
            _ => {}
        }
        Ok(())
    }

    fn parse<T: std::str::FromStr<Err: std::fmt::Display>>(&self, template: &str) -> Result<T> {
        let mut text = template.to_owned();
        self.fill_text(&mut text)?;
        text.parse().map_err(|error: T::Err| VariableError::Unfit {
            template: template.into(),
            cause: error.to_string(),
        })
    }

    fn fill_object(&self, object: &mut ObjectRef) -> Result<()> {
        self.fill_texts([&mut object.kind, &mut object.name].into_iter().chain(&mut object.namespace))
    }

    fn fill_request(&self, request: &mut RequestPattern) -> Result<()> {
        *request = self.parse(&request.to_string())?;
        Ok(())
    }

    fn fill_probe(&self, probe: &mut Probe) -> Result<()> {
        for address in probe.from.iter_mut().chain(&mut probe.to) {
            if let Address::Template(template) = address {
                let unfit =
                    || VariableError::Unfit { template: template.clone(), cause: "it is no address".into() };
                *address = Address::Ip(self.parse::<Address>(template)?.ip().ok_or_else(unfit)?);
            }
        }
        Ok(())
    }

    fn fill_expectation(&self, expectation: &mut Expectation) -> Result<()> {
        match expectation {
            Expectation::Object { object, matches } => self.fill_object(object).and(self.fill(matches)),
            Expectation::Absent(object) => self.fill_object(object),
            Expectation::Cloud { matches, .. } => self.fill(matches),
            Expectation::Event { object, reason, message, .. } => {
                self.fill_object(object).and(self.fill_texts(reason.iter_mut().chain(message)))
            }
            Expectation::Requests { request, .. } => self.fill_request(request),
            Expectation::Log(text) => self.fill_text(text),
        }
    }
}

impl Step {
    /// Applies objects exactly as they are, even if they hold a `${`.
    pub fn apply_verbatim(objects: Vec<Value>) -> Self {
        Self::Apply(objects.into_iter().map(escaped).collect())
    }

    /// The step as it is to be run. Call it once on every step, since it also turns `$${` into `${`.
    pub fn interpolated(&self, variables: &Variables) -> Result<Self> {
        let mut step = self.clone();
        match &mut step {
            Self::Service(service) => {
                variables
                    .fill_texts(service.annotations.values_mut().chain(service.pods.iter_mut().flatten()))?;
                service.spec.values_mut().try_for_each(|value| variables.fill(value))?;
            }
            Self::Apply(objects) => objects.iter_mut().try_for_each(|object| variables.fill(object))?,
            Self::Patch { object, merge } => variables.fill_object(object).and(variables.fill(merge))?,
            Self::Delete(object) | Self::HandOver(object) => variables.fill_object(object)?,
            Self::Node(NodeAction::Add(node)) => {
                variables.fill_texts(
                    node.labels.values_mut().chain(&mut node.zone).chain(&mut node.provider_id),
                )?;
                for taint in &mut node.taints {
                    variables.fill_texts(taint.value.iter_mut().chain([&mut taint.key]))?;
                }
            }
            Self::Cloud(cloud) => match &mut cloud.action {
                CloudAction::Create { with, .. } => variables.fill(with)?,
                CloudAction::Update { matches, with } => variables.fill(matches).and(variables.fill(with))?,
                CloudAction::Delete { matches } => variables.fill(matches)?,
            },
            Self::Fault(fault) => {
                if let FaultKind::Request { request: Some(request), .. } = &mut fault.kind {
                    variables.fill_request(request)?;
                }
            }
            Self::Expect(expect) => variables.fill_expectation(&mut expect.what)?,
            Self::Connect(connect) => variables.fill_probe(&mut connect.probe)?,
            Self::Keep(keep) => variables.fill_probe(&mut keep.probe)?,
            Self::Node(NodeAction::Change(..))
            | Self::Process(..)
            | Self::Token(_)
            | Self::Snapshot(_)
            | Self::Restore(_)
            | Self::Heal
            | Self::Wait(_)
            | Self::Settle { .. }
            | Self::Mark(_)
            | Self::Release => {}
        }
        Ok(step)
    }
}

/// Takes the longest key that `path` starts with, since keys such as an annotation's have dots in them.
fn descend<'v, 'p>(path: &'p str, get: impl Fn(&str) -> Option<&'v Value>) -> Option<(&'v Value, &'p str)> {
    let mut ends = [path.len()].into_iter().chain(path.rmatch_indices('.').map(|(dot, _)| dot));
    ends.find_map(|end| Some((get(&path[..end])?, path.get(end + 1..).unwrap_or_default())))
}

fn child<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        other => other.get(key),
    }
}

fn keys(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => (0..items.len()).map(|index| index.to_string()).collect(),
        Value::Object(map) => map.keys().cloned().collect(),
        _ => Vec::new(),
    }
}

#[derive(Clone, Copy)]
enum Piece<'a> {
    Text(&'a str),
    Variable(&'a str),
}

fn pieces(mut text: &str) -> Result<Vec<Piece<'_>>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = text.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            pieces.extend([Piece::Text(before), Piece::Text("${")]);
            text = after;
        } else {
            let (path, rest) = after.split_once('}').ok_or(VariableError::Unclosed)?;
            pieces.extend([Piece::Text(before), Piece::Variable(path)]);
            text = rest;
        }
    }
    pieces.push(Piece::Text(text));
    pieces.retain(|piece| !matches!(piece, Piece::Text("")));
    Ok(pieces)
}

/// The variables that a text refers to.
pub(super) fn paths(text: &str) -> Result<Vec<&str>> {
    let path = |piece| if let Piece::Variable(path) = piece { Some(path) } else { None };
    Ok(pieces(text)?.into_iter().filter_map(path).collect())
}

/// The text with `mask` for each variable.
pub(super) fn masked(text: &str, mask: &str) -> Result<String> {
    let shown = |piece| if let Piece::Text(text) = piece { text } else { mask };
    Ok(pieces(text)?.into_iter().map(shown).collect())
}

/// The value that interpolates to `value`.
pub(super) fn escaped(value: Value) -> Value {
    match value {
        Value::String(text) => text.replace("${", "$${").into(),
        Value::Array(items) => items.into_iter().map(escaped).collect(),
        Value::Object(map) => map.into_iter().map(|(key, value)| (key, escaped(value))).collect(),
        other => other,
    }
}
