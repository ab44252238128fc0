//! Label and field selectors.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::error::{ApiError, Result};
use super::json::Json;
use super::kinds::Kind;
use super::rules::names::{LABEL_VALUE, QUALIFIED_NAME};

/// Which objects a list or a watch is about.
pub struct Filter {
    /// Empty for all namespaces.
    pub namespace: String,
    labels: Vec<LabelTerm>,
    fields: Vec<FieldTerm>,
}

/// A label selector, from text such as `zone in (a, b), !spot` or from an object. The default selects everything.
#[derive(Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct LabelSelector(Vec<LabelTerm>);

/// From `matchLabels` and `matchExpressions`, or from a bare list of expressions.
impl TryFrom<Value> for LabelSelector {
    type Error = String;

    fn try_from(selector: Value) -> std::result::Result<Self, String> {
        let equal = |(key, value): (&String, &Value)| {
            Ok(LabelTerm { key: key.clone(), test: Test::In(vec![value.text().into()]) })
        };
        let expression = |own: &Value| {
            let values = || own["values"].items().iter().map(|value| value.text().to_owned()).collect();
            let test = match (own["operator"].text(), own["values"][0].text().parse()) {
                ("In", _) => Test::In(values()),
                ("NotIn", _) => Test::NotIn(values()),
                ("Exists", _) => Test::Exists,
                ("DoesNotExist", _) => Test::Absent,
                ("Gt", Ok(bound)) => Test::Above(bound),
                ("Lt", Ok(bound)) => Test::Below(bound),
                _ => return Err(format!("{own} is no valid requirement of a selector")),
            };
            Ok(LabelTerm { key: own["key"].text().into(), test })
        };
        let expressions = selector.items().iter().chain(selector["matchExpressions"].items()).map(expression);
        selector["matchLabels"]
            .entries()
            .map(equal)
            .chain(expressions)
            .collect::<std::result::Result<_, _>>()
            .map(Self)
    }
}

impl LabelSelector {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn parse(text: &str) -> Option<Self> {
        label_terms(text).map(|term| LabelTerm::parse(term.trim())).collect::<Option<_>>().map(Self)
    }

    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.0.iter().all(|term| term.accepts(labels.get(&term.key).map(String::as_str)))
    }
}

struct LabelTerm {
    key: String,
    test: Test,
}

enum Test {
    Exists,
    Absent,
    In(Vec<String>),
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

struct FieldTerm {
    path: String,
    value: String,
    equal: bool,
}

impl Filter {
    pub fn parse(kind: &Kind, namespace: &str, labels: &str, fields: &str) -> Result<Self> {
        let label_term = |term: &str| {
            LabelTerm::parse(term.trim()).ok_or_else(|| {
                ApiError::bad_request(format!("unable to parse requirement {term:?} of the label selector"))
            })
        };
        let fields = fields.split(',').filter(|term| !term.is_empty());
        Ok(Self {
            namespace: namespace.into(),
            labels: label_terms(labels).map(label_term).collect::<Result<_>>()?,
            fields: fields.map(|term| FieldTerm::parse(kind, term)).collect::<Result<_>>()?,
        })
    }

    pub fn has_selectors(&self) -> bool {
        !self.labels.is_empty() || !self.fields.is_empty()
    }

    pub fn one_name(&self) -> Option<&str> {
        self.fields.iter().find(|term| term.equal && term.path == "metadata.name").map(|term| &*term.value)
    }

    pub fn matches(&self, object: &Value) -> bool {
        (self.namespace.is_empty() || object.namespace() == self.namespace)
            && self.labels.iter().all(|term| term.accepts(object["metadata"]["labels"][&term.key].as_str()))
            && self.fields.iter().all(|term| term.matches(object))
    }
}

/// Splits at the commas that are outside parentheses.
fn label_terms(selector: &str) -> impl Iterator<Item = &str> {
    let mut in_set = false;
    let terms = selector.split(move |c| {
        in_set = c == '(' || in_set && c != ')';
        c == ',' && !in_set
    });
    terms.filter(move |_| !selector.trim().is_empty())
}

impl LabelTerm {
    fn parse(term: &str) -> Option<Self> {
        let (key, test) = match term.strip_prefix('!') {
            Some(key) => (key.trim(), Test::Absent),
            None => {
                let (key, rest) = term.split_at(term.find([' ', '=', '!', '<', '>']).unwrap_or(term.len()));
                (key, Test::parse(rest.trim())?)
            }
        };
        QUALIFIED_NAME.accepts(key).then(|| Self { key: key.into(), test })
    }

    fn accepts(&self, value: Option<&str>) -> bool {
        let among =
            |values: &[String]| value.is_some_and(|value| values.iter().any(|listed| listed == value));
        let number = || value.and_then(|value| value.parse::<i64>().ok());
        match &self.test {
            Test::Exists => value.is_some(),
            Test::Absent => value.is_none(),
            Test::In(values) => among(values),
            Test::NotIn(values) => !among(values),
            Test::Above(bound) => number().is_some_and(|number| number > *bound),
            Test::Below(bound) => number().is_some_and(|number| number < *bound),
        }
    }
}

impl Test {
    fn parse(text: &str) -> Option<Self> {
        let value = |text: &str| LABEL_VALUE.accepts(text.trim()).then(|| text.trim().to_owned());
        let set = |text: &str| -> Option<Vec<_>> {
            text.strip_prefix('(')?.strip_suffix(')')?.split(',').map(value).collect()
        };
        if text.is_empty() {
            return Some(Self::Exists);
        }
        let (operator, operand) = ["==", "!=", "=", ">", "<", "in", "notin"]
            .into_iter()
            .find_map(|operator| Some((operator, text.strip_prefix(operator)?.trim())))?;
        Some(match operator {
            "==" | "=" => Self::In(vec![value(operand)?]),
            "!=" => Self::NotIn(vec![value(operand)?]),
            ">" => Self::Above(operand.parse().ok()?),
            "<" => Self::Below(operand.parse().ok()?),
            "in" => Self::In(set(operand)?),
            _ => Self::NotIn(set(operand)?),
        })
    }
}

impl FieldTerm {
    fn parse(kind: &Kind, term: &str) -> Result<Self> {
        let ((path, value), equal) = [("!=", false), ("==", true), ("=", true)]
            .into_iter()
            .find_map(|(operator, equal)| Some((term.split_once(operator)?, equal)))
            .ok_or_else(|| ApiError::bad_request(format!("invalid selector: can't understand {term:?}")))?;
        let generic = path == "metadata.name" || path == "metadata.namespace" && kind.namespaced;
        if !generic && !kind.selectable_fields().contains(&path) {
            return Err(ApiError::bad_request(format!("field label not supported: {path}")));
        }
        let path = if path == "source" { "source.component" } else { path };
        Ok(Self { path: path.into(), value: value.into(), equal })
    }

    fn matches(&self, object: &Value) -> bool {
        let found = match self.path.split('.').fold(object, |value, key| &value[key]) {
            Value::Bool(true) => "true",
            _ if self.path == "spec.unschedulable" => "false",
            value => value.text(),
        };
        (found == self.value) == self.equal
    }
}
