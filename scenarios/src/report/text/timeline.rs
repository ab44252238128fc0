//! A run as lines to read, for `-v`.

use std::collections::BTreeMap;

use bytes::Bytes;
use http::StatusCode;

use super::seconds;
use crate::journal::{Entry, Event, Request};
use crate::model::{Process, printable_line, shortened, text};
use crate::report::Secrets;
use crate::runner::Outcome;

const BODY_BYTES_SHOWN: usize = 160;

/// By the place of a request in the journal, the server's answer, with its body if it is a refusal.
pub(super) struct Replies(BTreeMap<usize, (StatusCode, Bytes)>);

impl Replies {
    pub fn of(outcome: &Outcome, secrets: &Secrets) -> Self {
        let reply = |entry: Entry| match entry.event {
            Event::Reply { request, status, body } => Some((
                request.seq,
                (status, if status.is_success() { Bytes::new() } else { secrets.hide_body(&body) }),
            )),
            _ => None,
        };
        Self(outcome.entries().filter_map(reply).collect())
    }

    pub fn went_well(&self, request: &Request) -> bool {
        request.fault.is_none() && self.0.get(&request.seq).is_some_and(|(status, _)| status.is_success())
    }

    pub fn describe(&self, request: &Request) -> String {
        let sent = format!("{request} {}", shortened(&request.body, BODY_BYTES_SHOWN));
        let answer = match self.0.get(&request.seq) {
            Some((status, _)) if status.is_success() || request.fault.is_some() => {
                status.as_u16().to_string()
            }
            Some((status, body)) => format!("{} {}", status.as_u16(), shortened(body, BODY_BYTES_SHOWN)),
            None => "no answer".into(),
        };
        let fault = request.fault.map(|effect| format!(" (fault: {effect})")).unwrap_or_default();
        format!("{} -> {answer}{fault}", sent.trim_end())
    }
}

/// Lease renewals that went well and writes of Events are left out; the Events themselves are shown.
pub fn timeline(outcome: &Outcome) -> String {
    let secrets = Secrets::of_run(outcome);
    let replies = Replies::of(outcome, &secrets);
    let line = |entry: &Entry| {
        let is_routine = |request: &Request| {
            request.is_for_lease() || matches!(request.kubernetes_target(), Some(("events", _)))
        };
        let (source, text) = match &entry.event {
            Event::Step { text, .. } => ("step".into(), text.clone()),
            Event::Note(note) => ("note".into(), note.clone()),
            Event::Request(request) if is_routine(request) && replies.went_well(request) => return None,
            Event::Request(request) if !request.is_from_controller() => {
                (request.from.process.to_string(), replies.describe(request))
            }
            Event::Request(request) => (request.api.to_string(), replies.describe(request)),
            Event::WatchFault { resource, effect } => {
                ("kubernetes".into(), format!("watch of {resource} (fault: {effect})"))
            }
            Event::Object { change, .. } if change.kind == "Event" && !change.deleted => {
                let [kind, reason, message] =
                    ["type", "reason", "message"].map(|key| text(&change.object[key]));
                let subject = text(&change.object["involvedObject"]["name"]);
                ("event".into(), format!("{subject}: {kind} {reason}: {message}"))
            }
            Event::Pods { news, .. } if !news.is_empty() => ("pods".into(), news.join("; ")),
            Event::Traffic { service, port, health: Some(health), why } => (
                "traffic".into(),
                format!("{service} port {port} is {health}{}{why}", if why.is_empty() { "" } else { ": " }),
            ),
            Event::Process { start, change } => ("process".into(), format!("{start} {change}")),
            Event::Log(Process::Controller, line) => ("log".into(), line.clone()),
            Event::Log(process, line) => ("log".into(), format!("{process}: {line}")),
            _ => return None,
        };
        Some(format!("{}  {source:<10}  {}\n", seconds(entry.at), printable_line(&text)))
    };
    outcome.entries().filter_map(|entry| line(&secrets.hide_entry(&entry))).collect()
}
