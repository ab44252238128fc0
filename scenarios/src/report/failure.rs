//! A failure in full: where, what was expected, what was found, and what led up to it.

use std::fmt::Write;

use super::timeline::Replies;
use super::{Secrets, printable, seconds};
use crate::checks::Violation;
use crate::journal::{Entry, Event, Request};
use crate::runner::Outcome;

const REQUESTS_SHOWN: usize = 8;
const LOG_LINES_SHOWN: usize = 3;

pub fn explain(outcome: &Outcome, violation: &Violation) -> String {
    let secrets = Secrets::of_run(outcome);
    let (outcome, violation) = (&secrets.hide_run(outcome), &secrets.hide_violation(violation));
    let mut text = format!("expected: {}\n   found: {}\n", violation.expected, violation.found);
    let step = outcome.entries.iter().rev().find_map(|entry| match &entry.event {
        Event::Step { index, text } => Some((index, text)),
        _ => None,
    });
    if let Some((index, step)) = step {
        let place = index.map_or_else(|| outcome.loaded.path.clone(), |index| outcome.loaded.place(index));
        let _ =
            writeln!(text, "      at: {place} ({step}), {} into the run", seconds(outcome.duration()).trim());
    }
    section(&mut text, "last relevant requests", relevant_requests(&outcome.entries, violation));
    let logs = outcome.entries.iter().rev().filter_map(|entry| match &entry.event {
        Event::Log(_, line) => Some(format!("{}  {line}", seconds(entry.at))),
        _ => None,
    });
    section(&mut text, "last log lines", logs.take(LOG_LINES_SHOWN).collect());
    printable(text.trim_end())
}

/// Newest first: writes and mishaps that name the subject, topped up with any writes and mishaps, then with reads.
fn relevant_requests(entries: &[Entry], violation: &Violation) -> Vec<String> {
    let replies = Replies::of(entries);
    let is_about = |request: &Request| {
        let text = format!("{request} {}", String::from_utf8_lossy(&request.body));
        violation.about.iter().any(|subject| text.contains(subject))
    };
    let rank = |request: &Request| match request.is_work() || !replies.went_well(request) {
        _ if violation.about.contains(&request.to_string()) => Some(0),
        true if request.fault.is_some() || is_about(request) => Some(0),
        true => Some(1),
        false => (!request.is_write() && !request.is_for_lease()).then_some(2),
    };
    let mut ranked: Vec<(u8, &Request)> = entries
        .iter()
        .rev()
        .filter_map(Entry::request)
        .filter_map(|request| Some((rank(request)?, request)))
        .collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.truncate(REQUESTS_SHOWN);
    ranked.sort_by_key(|(_, request)| std::cmp::Reverse(request.seq));
    ranked
        .into_iter()
        .map(|(_, request)| format!("{}  {}", seconds(request.at), replies.describe(request)))
        .collect()
}

fn section(text: &mut String, title: &str, newest_first: Vec<String>) {
    if !newest_first.is_empty() {
        let _ = writeln!(text, "{title}:");
        text.extend(newest_first.into_iter().rev().map(|line| line + "\n"));
    }
}
