//! Label selectors, as MetalLB's resources and its ConfigMap spell them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use crate::kubernetes::json::Json;
use crate::kubernetes::{LABEL_VALUE, QUALIFIED_NAME};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expression {
    key: String,
    operator: Operator,
    values: Option<BTreeSet<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

/// Every term must hold, so one without terms selects everything.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Selector(BTreeSet<(String, Operator, BTreeSet<String>)>);

impl Selector {
    pub fn new(
        labels: Option<BTreeMap<String, String>>,
        expressions: Option<Vec<Expression>>,
    ) -> Result<Self, String> {
        let labels =
            labels.into_iter().flatten().map(|(key, value)| (key, Operator::In, BTreeSet::from([value])));
        let expressions =
            expressions.into_iter().flatten().map(|it| (it.key, it.operator, it.values.unwrap_or_default()));
        let terms: BTreeSet<_> = labels.chain(expressions).collect();
        for (key, operator, values) in &terms {
            if !QUALIFIED_NAME.accepts(key) {
                return Err(format!("{key:?} is not a valid label key"));
            }
            if let Some(value) = values.iter().find(|value| !LABEL_VALUE.accepts(value)) {
                return Err(format!("{value:?} is not a valid label value"));
            }
            if values.is_empty() == matches!(operator, Operator::In | Operator::NotIn) {
                return Err(format!(
                    "the selector of {key} needs values for In and NotIn, and none otherwise"
                ));
            }
        }
        Ok(Self(terms))
    }

    pub fn matches(&self, labels: &Value) -> bool {
        self.0.iter().all(|(key, operator, values)| {
            let value = labels[key].as_str();
            match operator {
                Operator::In => value.is_some_and(|it| values.contains(it)),
                Operator::NotIn => value.is_none_or(|it| !values.contains(it)),
                Operator::Exists => value.is_some(),
                Operator::DoesNotExist => value.is_none(),
            }
        })
    }
}

/// Named objects, indexed by their labels, as there may be peers for each of hundreds of nodes.
pub struct Labelled<'a> {
    all: Vec<(&'a String, &'a Value)>,
    by_label: BTreeMap<(&'a str, &'a str), Vec<(&'a String, &'a Value)>>,
}

impl<'a> Labelled<'a> {
    pub fn new(objects: impl Iterator<Item = (&'a String, &'a Value)>) -> Self {
        let (all, mut by_label) = (Vec::from_iter(objects), BTreeMap::<_, Vec<_>>::new());
        for object in &all {
            for (key, value) in object.1.entries() {
                by_label.entry((key.as_str(), value.text())).or_default().push(*object);
            }
        }
        Self { all, by_label }
    }

    pub fn selected_by(&self, selectors: &'a [Selector]) -> BTreeSet<&'a String> {
        if selectors.is_empty() {
            return self.all.iter().map(|(name, _)| *name).collect();
        }
        let mut selected = BTreeSet::new();
        for selector in selectors {
            let candidates: Vec<_> =
                match selector.0.iter().find(|(_, operator, _)| *operator == Operator::In) {
                    Some((key, _, values)) => values
                        .iter()
                        .filter_map(|value| self.by_label.get(&(key.as_str(), value.as_str())))
                        .flatten()
                        .collect(),
                    None => self.all.iter().collect(),
                };
            selected.extend(
                candidates.into_iter().filter(|(_, labels)| selector.matches(labels)).map(|(name, _)| *name),
            );
        }
        selected
    }
}

/// Selectors in a list are alternatives, and an empty list selects everything.
pub fn any_matches(selectors: &[Selector], labels: &Value) -> bool {
    selectors.is_empty() || selectors.iter().any(|selector| selector.matches(labels))
}
