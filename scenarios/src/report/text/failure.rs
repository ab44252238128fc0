//! A failure in full: where, what was expected, what was found, and what led up to it.

use std::fmt::Write;

use super::seconds;
use super::timeline::Replies;
use crate::journal::{Event, Request};
use crate::model::{Violation, printable};
use crate::report::Secrets;
use crate::runner::Outcome;

const REQUESTS_SHOWN: usize = 8;
const LOG_LINES_SHOWN: usize = 3;

pub fn explain(outcome: &Outcome, violation: &Violation) -> String {
    let secrets = Secrets::of_run(outcome);
    let mut text = format!(
        "expected: {}\n   found: {}\n",
        secrets.hide(&violation.expected),
        secrets.hide(&violation.found)
    );
    if violation.is_inputs {
        return printable(text.trim_end());
    }
    if let Some((index, step)) = &outcome.totals().step {
        let step = secrets.hide(step);
        let place =
            index.map_or_else(|| outcome.run.loaded.path.clone(), |index| outcome.run.loaded.place(index));
        let _ = writeln!(
            text,
            "      at: {place} ({step}), {} into the run",
            seconds(outcome.totals().duration).trim()
        );
    }
    section(&mut text, "last relevant requests", relevant_requests(outcome, violation, &secrets));
    let logs = outcome.entries().rev().filter_map(|entry| match &entry.event {
        Event::Log(_, line) => Some(format!("{}  {}", seconds(entry.at), secrets.hide(line))),
        _ => None,
    });
    section(&mut text, "last log lines", logs.take(LOG_LINES_SHOWN).collect());
    printable(text.trim_end())
}

/// Newest first: writes and mishaps that name the subject, topped up with any writes and mishaps, then with reads.
fn relevant_requests(outcome: &Outcome, violation: &Violation, secrets: &Secrets) -> Vec<String> {
    let replies = Replies::of(outcome, secrets);
    let rank = |request: &Request| match request.is_work() || !replies.went_well(request) {
        _ if violation.about.contains(&request.to_string()) => Some(0),
        true if request.fault.is_some() || request.mentions(&violation.about) => Some(0),
        true => Some(1),
        false => (!request.is_write() && !request.is_for_lease()).then_some(2),
    };
    let mut ranked: Vec<(u8, Request)> = Vec::new();
    for entry in outcome.entries().rev() {
        let Some((rank, request)) = entry.request().and_then(|own| Some((rank(own)?, own))) else { continue };
        ranked.insert(ranked.partition_point(|(other, _)| *other <= rank), (rank, request.clone()));
        ranked.truncate(REQUESTS_SHOWN);
    }
    ranked.sort_by_key(|(_, request)| std::cmp::Reverse(request.seq));
    ranked
        .into_iter()
        .map(|(_, request)| {
            format!("{}  {}", seconds(request.at), replies.describe(&secrets.hide_request(&request)))
        })
        .collect()
}

fn section(text: &mut String, title: &str, newest_first: Vec<String>) {
    if !newest_first.is_empty() {
        let _ = writeln!(text, "{title}:");
        text.extend(newest_first.into_iter().rev().map(|line| line + "\n"));
    }
}
