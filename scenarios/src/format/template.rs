//! What `matrix`, `repeat` and `include` put in place of `${name}` and `${name.key}` before a step is read.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::error::{Problem, Result};
use super::yaml::{Entry, Kind, Node};
use crate::model::{limits, suggest};

/// How much one file has come to, with all that it applies, includes and repeats.
#[derive(Default)]
pub struct Budget(Cell<usize>);

impl Budget {
    /// Long text weighs as much as the values that would fit in its place.
    pub fn charge(&self, node: &Node, place: &Node) -> Result<()> {
        let length = if let Kind::Scalar { text, .. } = &node.kind { text.len() } else { 0 };
        self.spend(length, place)
    }

    pub fn spend(&self, bytes: usize, place: &Node) -> Result<()> {
        self.0.set(self.0.get() + 1 + bytes / 32);
        if self.0.get() > limits::APPLIED_VALUES {
            let message = format!(
                "with what it applies and repeats, this holds more than {} values",
                limits::APPLIED_VALUES
            );
            return Err(place.problem(message).help("split the scenario"));
        }
        Ok(())
    }
}

/// A variable that none of these names is left for the run.
pub struct Bindings<'a> {
    pub values: &'a [Entry],
    pub budget: &'a Budget,
}

impl Bindings<'_> {
    pub fn fill(&self, node: &Node) -> Result<Node> {
        self.budget.charge(node, node)?;
        let kind = match &node.kind {
            Kind::Scalar { text, quoted } => {
                let whole = text
                    .strip_prefix("${")
                    .and_then(|rest| rest.strip_suffix('}'))
                    .filter(|path| !path.contains('}'));
                if let Some(value) = whole.map(|path| self.find(path, node)).transpose()?.flatten() {
                    return self.moved(value, node, 0);
                }
                Kind::Scalar { text: self.fill_text(text, node)?, quoted: *quoted }
            }
            Kind::List(items) => Kind::List(items.iter().map(|item| self.fill(item)).collect::<Result<_>>()?),
            Kind::Map(entries) => {
                let fill = |own: &Entry| {
                    Ok(Entry {
                        name: self.fill_text(&own.name, node)?,
                        key: own.key,
                        value: self.fill(&own.value)?,
                    })
                };
                Kind::Map(entries.iter().map(fill).collect::<Result<_>>()?)
            }
        };
        Ok(Node { kind, ..*node })
    }

    fn fill_text(&self, text: &Rc<str>, place: &Node) -> Result<Rc<str>> {
        let (mut filled, mut rest) = (String::new(), &**text);
        while let Some((before, after)) = rest.split_once("${") {
            let variable = after.split_once('}').filter(|_| !before.ends_with('$'));
            let value = variable.map(|(path, _)| self.find(path, place)).transpose()?.flatten();
            let (piece, next) = match value.zip(variable) {
                Some((value, (_, next))) => (self.text_of(value, place)?, next),
                None => ("${", after),
            };
            self.budget.spend(piece.len(), place)?;
            filled.extend([before, piece]);
            rest = next;
        }
        Ok(if rest.len() == text.len() { text.clone() } else { (filled + rest).into() })
    }

    fn text_of<'v>(&self, value: &'v Node, place: &Node) -> Result<&'v str> {
        value.text().map_err(|_| {
            place
                .problem("this variable has no text to put into other text")
                .help("give it one value, or let it stand alone")
        })
    }

    fn find(&self, path: &str, place: &Node) -> Result<Option<&Node>> {
        let mut keys = path.split('.');
        let root = keys.next().unwrap_or_default();
        let Some(Entry { value, .. }) = self.values.iter().find(|own| &*own.name == root) else {
            return Ok(None);
        };
        let found = keys.try_fold(value, |map, key| {
            let entries = map.entries().unwrap_or_default();
            entries.iter().find(|own| &*own.name == key).map(|own| &own.value).ok_or_else(|| {
                let names = Vec::from_iter(entries.iter().map(|own| &*own.name));
                place
                    .problem(format!("`${{{path}}}` has no value: there is no `{key}`"))
                    .help(suggest(key, &names))
            })
        });
        found.map(Some)
    }

    /// As if it had been written at `place`, which may be in another file.
    fn moved(&self, value: &Node, place: &Node, depth: usize) -> Result<Node> {
        self.budget.charge(value, place)?;
        if depth > limits::DEPTH {
            return Err(place
                .problem(format!("values are nested more than {} deep", limits::DEPTH))
                .help("flatten them"));
        }
        let below = |node| self.moved(node, place, depth + 1);
        let kind = match &value.kind {
            Kind::Scalar { .. } => value.kind.clone(),
            Kind::List(items) => Kind::List(items.iter().map(below).collect::<Result<_>>()?),
            Kind::Map(entries) => {
                let moved = entries.iter().map(|own| {
                    Ok(Entry { name: own.name.clone(), key: place.span, value: below(&own.value)? })
                });
                Kind::Map(moved.collect::<Result<_>>()?)
            }
        };
        Ok(Node { kind, ..*place })
    }
}

/// One of the scenarios that a file with a `matrix` stands for.
pub struct Case {
    pub name: String,
    values: Node,
}

impl Case {
    /// None if the file has no matrix. `stem` begins the name of a case that gives none.
    pub fn all(root: &Node, stem: &str) -> Result<Vec<Self>> {
        let Some(matrix) = root.get("matrix") else { return Ok(Vec::new()) };
        let rows = match &matrix.kind {
            Kind::List(rows) => rows.to_vec(),
            _ => combinations(matrix)?,
        };
        if !(1..=limits::CASES).contains(&rows.len()) {
            return Err(wrong_count(matrix));
        }
        let mut names = BTreeSet::new();
        let case = |values: Node| {
            let words = values.entries()?.iter().filter_map(|own| own.value.text().ok());
            let name = values.get("name").map_or_else(
                || Ok(words.fold(stem.into(), |name, word| format!("{name}-{word}"))),
                Node::string,
            )?;
            if !names.insert(name.clone()) {
                let help = "write the matrix as a list of maps, each with a `name` of its own";
                return Err(values.problem(format!("two cases are named `{name}`")).help(help));
            }
            Ok(Self { name, values })
        };
        rows.into_iter().map(case).collect()
    }

    /// The file as this case has it.
    pub fn fill(&self, root: &Node, budget: &Budget) -> Result<Node> {
        let rest = root.entries()?.iter().filter(|entry| &*entry.name != "matrix").cloned();
        let values = &[Entry { name: "matrix".into(), key: root.span, value: self.values.clone() }];
        Bindings { values, budget }.fill(&Node { kind: Kind::Map(rest.collect()), ..*root })
    }
}

fn combinations(matrix: &Node) -> Result<Vec<Node>> {
    let mut rows = vec![Vec::new()];
    for axis in matrix.entries()? {
        let values = axis.value.items()?;
        if rows.len() * values.len() > limits::CASES {
            return Err(wrong_count(matrix));
        }
        let extended = |row: &Vec<Entry>, value: &Node| {
            [&row[..], &[Entry { value: value.clone(), ..axis.clone() }]].concat()
        };
        rows = rows.iter().flat_map(|row| values.iter().map(|value| extended(row, value))).collect();
    }
    Ok(rows.into_iter().map(|row| Node { kind: Kind::Map(row.into()), ..*matrix }).collect())
}

fn wrong_count(matrix: &Node) -> Problem {
    matrix
        .problem(format!("a matrix has from 1 to {} cases", limits::CASES))
        .help("give each key a list of values, or split the file")
}
