//! A run as JSON Lines. The format is described in docs/command-line.md; keys may be added, never changed.

use bytes::Bytes;
use serde_json::{Value, json};

use super::Secrets;
use crate::journal::{Entry, Event, Life};
use crate::runner::{Outcome, Verdict};

const VERSION: u32 = 1;

/// Each line ends with a line feed.
pub fn trace(outcome: &Outcome) -> impl Iterator<Item = String> {
    let secrets = Secrets::of_run(outcome);
    let mut head = json!({ "type": "run", "version": VERSION, "scenario": outcome.run.loaded.name, "seed": outcome.run.seed });
    if !outcome.run.setup.waived.is_empty() {
        head["waived"] = json!(outcome.run.setup.waived);
    }
    let tail = match &outcome.verdict {
        Verdict::Passed => json!({ "type": "result", "result": "passed" }),
        Verdict::Skipped(reason) => {
            json!({ "type": "result", "result": "skipped", "reason": secrets.hide(reason) })
        }
        Verdict::Broken(reason) => {
            json!({ "type": "result", "result": "error", "reason": secrets.hide(reason) })
        }
        Verdict::Failed(failure) => json!({
            "type": "result", "result": "failed",
            "check": failure.check, "expected": secrets.hide(&failure.expected), "found": secrets.hide(&failure.found),
        }),
    };
    let entries = outcome.entries().filter_map(move |entry| line(&secrets.hide_entry(&entry)));
    [head].into_iter().chain(entries).chain([tail]).map(|line| format!("{line}\n"))
}

pub fn line(entry: &Entry) -> Option<Value> {
    let mut line = match &entry.event {
        Event::Step { index, text } => json!({ "type": "step", "index": index, "text": text }),
        Event::Note(text) => json!({ "type": "note", "text": text }),
        Event::Request(request) => json!({
            "type": "request", "process": request.from.to_string(), "api": request.api,
            "method": request.method.as_str(), "path": request.target(), "body": body(&request.body),
            "fault": request.fault.map(|effect| effect.to_string()),
        }),
        Event::Reply { request, status, body: bytes } => {
            json!({ "type": "reply", "request": request.seq, "status": status.as_u16(), "body": body(bytes) })
        }
        Event::WatchFault { resource, effect } => {
            json!({ "type": "watch-fault", "resource": resource, "fault": effect.to_string() })
        }
        Event::Object { change, .. } => json!({
            "type": "object", "kind": change.kind, "namespace": change.namespace, "name": change.name,
            "deleted": change.deleted, "object": change.object,
        }),
        Event::Cloud(change) => json!({
            "type": "cloud", "collection": change.collection, "id": change.id, "actor": change.actor,
            "resource": change.resource,
        }),
        Event::Process { start, change } => {
            let (change, reason) = match change {
                Life::Started => ("started", None),
                Life::Killed => ("killed", None),
                Life::Exited(reason) => ("exited", Some(reason)),
                Life::Panicked(message) => ("panicked", Some(message)),
            };
            json!({ "type": "process", "process": start.to_string(), "change": change, "reason": reason })
        }
        Event::Log(process, text) => json!({ "type": "log", "process": process.to_string(), "text": text }),
        Event::Edit { .. }
        | Event::CloudDown(_)
        | Event::Pods { .. }
        | Event::Traffic { .. }
        | Event::Tampering(_)
        | Event::HandOver { .. }
        | Event::Drift
        | Event::Restore(_)
        | Event::Token(_)
        | Event::Trespass(_)
        | Event::Settled { .. } => return None,
    };
    line["seq"] = entry.seq.into();
    line["ms"] = json!(entry.at.as_millis());
    Some(line)
}

fn body(bytes: &Bytes) -> Value {
    if bytes.is_empty() {
        return Value::Null;
    }
    serde_json::from_slice(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into())
}
