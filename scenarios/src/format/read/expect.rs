//! The steps that assert something.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Reader, forbid, inner, refuse_empty, whole};
use crate::format::error::{Problem, Result};
use crate::format::matching::{EXACTLY, NOT};
use crate::format::syntax::{self, Text};
use crate::format::yaml::{Kind, Node};
use crate::model::{Api, Count, Expect, Expectation, Timing, suggest};

impl Reader<'_> {
    pub(super) fn expect(&mut self, read: syntax::Expect, node: &Node) -> Result<Expect> {
        use syntax::Expect::{Cloud, Event, Log, Object, Requests};
        let (what, within, hold) = match read {
            Object(syntax::ExpectObject {
                object: Text(object), absent: Some(true), within, r#for, ..
            }) => {
                forbid(node, "matches", "`absent`").and(forbid(node, "save", "`absent`"))?;
                (Expectation::Absent(object), within, r#for)
            }
            Object(syntax::ExpectObject { object: Text(object), matches, within, r#for, .. }) => {
                (Expectation::Object { object, matches: pattern(matches, node)? }, within, r#for)
            }
            Cloud(syntax::ExpectCloud { matches, count, at_most, within, r#for, .. }) => {
                let (collection, count) =
                    (self.collection(node.at("cloud"))?, self::count(count, at_most, node)?);
                if count.allows(0) {
                    forbid(node, "save", "a count that allows no match")?;
                }
                (Expectation::Cloud { collection, matches: pattern(matches, node)?, count }, within, r#for)
            }
            Event(syntax::ExpectEvent {
                event: Text(object),
                r#type: kind,
                reason,
                message,
                within,
                r#for,
                ..
            }) => (Expectation::Event { object, kind, reason, message }, within, r#for),
            Requests(syntax::ExpectRequests { api, count, at_most, .. }) => {
                let since = node.get("since").map(|name| earlier(name, "mark", &self.marks)).transpose()?;
                let (api, count) = (api.unwrap_or(Api::Cloud), self::count(count, at_most, node)?);
                (
                    Expectation::Requests {
                        api,
                        request: self.request(node.at("requests"), api)?,
                        since,
                        count,
                    },
                    None,
                    None,
                )
            }
            Log(syntax::ExpectLog { log, within }) => (Expectation::Log(log), within, None),
        };
        Ok(Expect {
            what,
            timing: Timing { within: inner(within), hold: inner(hold) },
            save: self.save(node)?,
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

fn count(count: syntax::Count, at_most: syntax::Count, node: &Node) -> Result<Count> {
    match whole(count) {
        Some(count) => forbid(node, "at-most", "`count`").map(|()| Count::Exactly(count)),
        None => Ok(whole(at_most).map_or(Count::AtLeastOne, Count::AtMost)),
    }
}

/// The value of a step's `matches`.
pub fn pattern(read: Option<syntax::Object>, step: &Node) -> Result<Value> {
    refuse_empty(step, "matches", "{key: value}")?;
    step.get("matches").map(|node| node.walk(&mut check_operators)).transpose()?;
    Ok(read.unwrap_or_default().into())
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
