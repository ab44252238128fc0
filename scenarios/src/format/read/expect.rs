//! The steps that assert something.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Reader;
use super::fields::Fields;
use crate::format::error::{Problem, Result, suggest};
use crate::format::matching::{EXACTLY, NOT};
use crate::format::yaml::{Kind, Node};
use crate::format::{Api, Connect, Count, Expect, Expectation, Keep, Probe, Timing, grammar};

impl Reader<'_> {
    pub(super) fn expect(&mut self, node: &Node) -> Result<Expect> {
        let (subject, fields) = Fields::variant(node, "this `expect` step", grammar::EXPECT)?;
        let value = fields.need(subject)?;
        let what = match subject {
            "object" if fields.or_default("absent", Node::flag)? => {
                fields.forbid("matches", "`absent`")?;
                fields.forbid("save", "`absent`")?;
                Expectation::Absent(value.parsed()?)
            }
            "object" => Expectation::Object { object: value.parsed()?, matches: pattern(fields)? },
            "cloud" => {
                let count = count(fields)?;
                if count.allows(0) {
                    fields.forbid("save", "a count that allows no match")?;
                }
                Expectation::Cloud { collection: self.collection(value)?, matches: pattern(fields)?, count }
            }
            "event" => Expectation::Event {
                object: value.parsed()?,
                kind: fields.read("type", |node| node.keyword("type of Event"))?,
                reason: fields.read("reason", Node::string)?,
                message: fields.read("message", Node::string)?,
            },
            "requests" => {
                let api = fields.read("api", |node| node.keyword("API"))?.unwrap_or(Api::Cloud);
                let since = fields.read("since", |node| earlier(node, "mark", &self.marks))?;
                Expectation::Requests {
                    api,
                    request: self.request(value, api)?,
                    since,
                    count: count(fields)?,
                }
            }
            _ => Expectation::Log(value.string()?),
        };
        Ok(Expect { what, timing: timing(fields)?, save: self.save(fields)? })
    }

    pub(super) fn connect(&self, node: &Node) -> Result<Connect> {
        let fields = Fields::new(node, "`connect`", grammar::CONNECT)?;
        Ok(Connect {
            probe: probe(fields)?,
            reaches: fields.need("reaches")?.each(|name| self.known_node(name))?,
            timing: timing(fields)?,
        })
    }
}

/// A name that an earlier step of this kind has given.
pub fn earlier(node: &Node, step: &str, names: &BTreeSet<String>) -> Result<String> {
    let name = node.string()?;
    if names.contains(&name) {
        return Ok(name);
    }
    let help = if names.is_empty() {
        "add one at the moment that is meant".into()
    } else {
        suggest(&name, &Vec::from_iter(names))
    };
    Err(node.problem(format!("no earlier step is `{step}: {name}`")).help(help))
}

pub fn keep(node: &Node) -> Result<Keep> {
    let fields = Fields::new(node, "`keep`", grammar::KEEP)?;
    Ok(Keep {
        probe: probe(fields)?,
        downtime: fields.or_default("downtime", Node::duration)?,
        degraded: fields.read("degraded", Node::duration)?,
    })
}

fn probe(fields: Fields<'_>) -> Result<Probe> {
    Ok(Probe {
        service: fields.need("service")?.parsed()?,
        port: fields.need("port")?.parsed()?,
        from: fields.read("from", Node::parsed)?,
        to: fields.read("to", Node::parsed)?,
    })
}

fn timing(fields: Fields<'_>) -> Result<Timing> {
    Ok(Timing { within: fields.read("within", Node::duration)?, hold: fields.read("for", Node::duration)? })
}

fn count(fields: Fields<'_>) -> Result<Count> {
    let number = |node: &Node| node.number(0, 1_000_000_000);
    if let Some(count) = fields.read("count", number)? {
        fields.forbid("at-most", "`count`")?;
        return Ok(Count::Exactly(count));
    }
    Ok(fields.read("at-most", number)?.map_or(Count::AtLeastOne, Count::AtMost))
}

/// The value of `matches`.
pub fn pattern(fields: Fields<'_>) -> Result<Value> {
    fields.refuse_empty("matches", "{key: value}")?;
    let Some(node) = fields.get("matches") else { return Ok(json!({})) };
    node.entries()?;
    node.walk(&mut check_operators)?;
    Ok(node.to_json())
}

fn check_operators(node: &Node) -> Result<()> {
    let Kind::Map(entries) = &node.kind else { return Ok(()) };
    let Some(entry) = entries.iter().find(|entry| entry.name.starts_with('$')) else { return Ok(()) };
    let problem = |message: String| Problem::new(entry.key, message);
    match &*entry.name {
        name @ (NOT | EXACTLY) if entries.len() > 1 => {
            Err(problem(format!("`{name}` must be the only key of its map")).help("move the other keys out"))
        }
        NOT => Ok(()),
        EXACTLY => entry.value.items().map(drop),
        name => Err(problem(format!("unknown operator `{name}`")).help(suggest(name, &[NOT, EXACTLY]))),
    }
}
