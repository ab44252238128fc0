//! Kubernetes label selectors, in their text form.

use super::names::{is_name, is_qualified_name};

use std::collections::BTreeMap;
use std::str::FromStr;

/// Selects everything when empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector(Vec<(String, Test)>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Test {
    Exists,
    Absent,
    In(Vec<String>),
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a label requirement")]
pub struct BadRequirement(String);

impl Selector {
    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = labels.get(key);
            let number = || value.and_then(|value| value.parse::<i64>().ok());
            match test {
                Test::Exists => value.is_some(),
                Test::Absent => value.is_none(),
                Test::In(set) => value.is_some_and(|value| set.contains(value)),
                Test::NotIn(set) => value.is_none_or(|value| !set.contains(value)),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }
}

impl FromStr for Selector {
    type Err = BadRequirement;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_set = false;
        let parts = text.split(|c| {
            in_set = c == '(' || in_set && c != ')';
            c == ',' && !in_set
        });
        let parsed =
            parts.map(str::trim).map(|part| requirement(part).ok_or_else(|| BadRequirement(part.into())));
        parsed.collect::<Result<_, _>>().map(Self)
    }
}

fn requirement(text: &str) -> Option<(String, Test)> {
    if let Some(key) = text.strip_prefix('!').map(str::trim) {
        return is_qualified_name(key).then(|| (key.into(), Test::Absent));
    }
    let end = text.find(|c: char| c.is_whitespace() || "=!<>(".contains(c)).unwrap_or(text.len());
    let (key, rest) = (&text[..end], text[end..].trim());
    let after = |operator| rest.strip_prefix(operator).map(str::trim);
    let bound = |text: &str| value(text)?.parse().ok();
    let test = if rest.is_empty() {
        Test::Exists
    } else if let Some(text) = after("==").or_else(|| after("=")) {
        Test::In(vec![value(text)?])
    } else if let Some(text) = after("!=") {
        Test::NotIn(vec![value(text)?])
    } else if let Some(text) = after(">") {
        Test::Above(bound(text)?)
    } else if let Some(text) = after("<") {
        Test::Below(bound(text)?)
    } else if let Some(text) = after("in") {
        Test::In(set(text)?)
    } else {
        Test::NotIn(set(after("notin")?)?)
    };
    is_qualified_name(key).then(|| (key.into(), test))
}

fn set(text: &str) -> Option<Vec<String>> {
    text.strip_prefix('(')?.strip_suffix(')')?.split(',').map(|item| value(item.trim())).collect()
}

fn value(text: &str) -> Option<String> {
    (text.is_empty() || is_name(text)).then(|| text.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_selects() {
        let labels = BTreeMap::from([("a.io/role".into(), "edge".into()), ("rack".into(), "7".into())]);
        let matches = |text: &str| text.parse::<Selector>().unwrap().matches(&labels);
        for text in
            [" ", "rack", "!x", "a.io/role = edge", "rack==7,x!=y", "rack in (6, 7),rack>6", "x notin(a)"]
        {
            assert!(matches(text), "{text}");
        }
        for text in ["x", "! rack", "rack=", "rack!=7", "rack notin (7,8)", "rack<7", "rack,x in ()"] {
            assert!(!matches(text), "{text}");
        }
    }

    #[test]
    fn bad_syntax_is_refused() {
        for text in
            ["a,", "=b", "a b", "a in b", "a in (b", "a===b", "a=b c", "!a=b", "a>x", "A/b", "é", "a=-"]
        {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
