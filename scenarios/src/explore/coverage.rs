//! Which routes the runs reached, and with which fault effects.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};
use std::ops::Range;
use std::time::Duration;

use serde_json::{Value, json};

use super::Generator;
use super::routes::{self, Route, Router};
use crate::journal::Event;
use crate::model::{Api, Effect, ProviderName};
use crate::runner::Outcome;

/// Where the wrong answers begin among `EFFECTS`. They get a table of their own.
const FIRST_WRONG_ANSWER: usize = 11;
/// In the order of `routes::effects`, and then of `routes::wrong_answers`.
const EFFECTS: [&str; 20] = [
    "409",
    "429",
    "5xx",
    "lose-request",
    "lose-reply",
    "hang",
    "garble",
    "delay",
    "late",
    "crash-before",
    "crash-after",
    "401",
    "403",
    "html-404",
    "rate-limit",
    "empty",
    "omit",
    "stale",
    "null-fields",
    "missing-fields",
];

#[derive(Default)]
pub struct Coverage {
    generators: BTreeMap<ProviderName, &'static dyn Generator>,
    routes: BTreeMap<(ProviderName, Route), Tally>,
    /// By resource, then by effect.
    watches: BTreeMap<String, BTreeMap<String, usize>>,
}

#[derive(Default)]
struct Tally {
    requests: usize,
    faults: [usize; EFFECTS.len()],
}

impl Coverage {
    pub fn of(outcome: &Outcome, generator: &'static dyn Generator) -> Self {
        let provider = outcome.run.loaded.scenario.provider;
        let (router, mut coverage) = (Router::of(outcome), Self::default());
        coverage.generators.extend((outcome.totals().requests > 0).then_some((provider, generator)));
        for entry in outcome.entries() {
            match &entry.event {
                Event::Request(request) => {
                    let tally = coverage.routes.entry((provider, router.route(request))).or_default();
                    tally.requests += 1;
                    if let Some(column) = request.fault.and_then(column) {
                        tally.faults[column] += 1;
                    }
                }
                Event::WatchFault { resource, effect } => {
                    *coverage
                        .watches
                        .entry(resource.clone())
                        .or_default()
                        .entry(effect.to_string())
                        .or_default() += 1;
                }
                _ => {}
            }
        }
        coverage
    }

    pub fn add(&mut self, other: Self) {
        self.generators.extend(other.generators);
        for (route, more) in other.routes {
            let tally = self.routes.entry(route).or_default();
            tally.requests += more.requests;
            tally.faults.iter_mut().zip(more.faults).for_each(|(count, more)| *count += more);
        }
        for (resource, effects) in other.watches {
            let counts = self.watches.entry(resource).or_default();
            effects.into_iter().for_each(|(effect, more)| *counts.entry(effect).or_default() += more);
        }
    }

    /// Each route with its requests, and for each effect how often it struck, or `None` if it does not apply.
    fn rows(&self) -> impl Iterator<Item = (ProviderName, &Route, usize, Vec<Option<usize>>)> {
        self.routes.iter().map(|((provider, route), tally)| {
            let generator = self.generators[provider];
            let cell = |(effect, count): (Effect, usize)| {
                let applies = routes::may_meet(generator, route.api, &route.pattern(), effect);
                (applies || count > 0).then_some(count)
            };
            let effects = routes::effects(500, Duration::ZERO, Duration::ZERO).into_iter();
            let effects = effects.chain(routes::wrong_answers(Duration::ZERO));
            (*provider, route, tally.requests, effects.zip(tally.faults).map(cell).collect())
        })
    }

    /// Routes that a controller has a use for, and that no run requested.
    fn unreached(&self) -> BTreeSet<&'static str> {
        let reached = self.routes.keys().filter(|(_, route)| route.api == Api::Cloud);
        let reached: BTreeSet<String> = reached.map(|(_, route)| route.pattern().to_string()).collect();
        let useful = self.generators.values().flat_map(|generator| generator.useful_routes()).copied();
        useful.filter(|route| !reached.contains(*route)).collect()
    }

    pub fn json(&self) -> Value {
        let row = |(provider, route, requests, cells): (ProviderName, &Route, usize, Vec<Option<usize>>)| {
            let faults = EFFECTS.into_iter().zip(cells).filter_map(|(effect, count)| Some((effect, count?)));
            let (api, route) = (route.api.to_string(), route.pattern().to_string());
            let (provider, faults) = (provider.to_string(), BTreeMap::from_iter(faults));
            json!({ "provider": provider, "api": api, "route": route, "requests": requests, "faults": faults })
        };
        json!({ "routes": self.rows().map(row).collect::<Value>(), "watches": self.watches, "unreached": self.unreached() })
    }
}

impl Coverage {
    fn table(&self, f: &mut fmt::Formatter<'_>, columns: Range<usize>) -> fmt::Result {
        // Two lines of headings keep the table narrow.
        let halves = &EFFECTS.map(|effect| effect.split_once('-').unwrap_or(("", effect)))[columns.clone()];
        let widths = halves.iter().map(|(upper, lower)| upper.len().max(lower.len()).max(4));
        let line = |first: &str, cells: Vec<String>, last: &str| {
            let mut line = format!("{first:>9}");
            cells.iter().zip(widths.clone()).for_each(|(cell, width)| _ = write!(line, " {cell:>width$}"));
            format!("{line}  {last}").trim_end().to_owned()
        };
        writeln!(f, "{}", line("", halves.iter().map(|(upper, _)| upper.to_string()).collect(), ""))?;
        writeln!(
            f,
            "{}",
            line("requests", halves.iter().map(|(_, lower)| lower.to_string()).collect(), "route")
        )?;
        let (mut struck, mut pairs) = (0, 0);
        let mut headings: BTreeSet<ProviderName> =
            self.routes.keys().map(|(provider, _)| *provider).collect();
        let has_several = headings.len() > 1;
        for (provider, route, requests, cells) in self.rows() {
            if has_several && headings.remove(&provider) {
                writeln!(f, "{provider}:")?;
            }
            let cells = &cells[columns.clone()];
            pairs += cells.iter().flatten().count();
            struck += cells.iter().flatten().filter(|count| **count > 0).count();
            let cells = cells.iter().map(|cell| cell.map_or("-".into(), |count| count.to_string()));
            writeln!(f, "{}", line(&requests.to_string(), cells.collect(), &route.pattern().to_string()))?;
        }
        writeln!(f, "{struck} of these {pairs} pairs of route and effect were reached")
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table(f, 0..FIRST_WRONG_ANSWER)?;
        if self.routes.values().any(|tally| tally.faults[FIRST_WRONG_ANSWER..].iter().any(|count| *count > 0))
        {
            self.table(f, FIRST_WRONG_ANSWER..EFFECTS.len())?;
        }
        for (resource, effects) in &self.watches {
            let effects: Vec<String> =
                effects.iter().map(|(effect, count)| format!("{count} {effect}")).collect();
            writeln!(f, "watches of {resource}: {}", effects.join(", "))?;
        }
        self.unreached().into_iter().try_for_each(|route| writeln!(f, "never requested: {route}"))
    }
}

fn column(effect: Effect) -> Option<usize> {
    let is_server_error = matches!(effect, Effect::Status(status) if status.is_server_error());
    let name = if is_server_error { "5xx".into() } else { effect.to_string() };
    EFFECTS.iter().position(|known| *known == name)
}
