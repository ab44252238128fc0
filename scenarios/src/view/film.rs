//! The fold from a journal to all that the page shows.

use std::collections::BTreeMap;
use std::time::Duration;

use lbsim_fakecloud::model::cloud::{Actor, Cloud};
use serde::Serialize;
use serde_json::{Value, json};

use super::diagram::Diagram;
use super::reel::{Excerpt, Reel};
use super::verdicts::Verdicts;
use super::{Controls, items};
use crate::checks::Violation;
use crate::format::{Scenario, Step};
use crate::journal::{Entry, Event};
use crate::report::Secrets;
use crate::runner::{Outcome, Pace, Verdict};

const LIVE_BYTES_MAX: usize = 4 << 20;
const RECORDED_BYTES_MAX: usize = 16 << 20;
/// A recording is redrawn once this share of all things has changed, so that its cost grows only with the journal.
const REDRAW_SHARE: usize = 32;
/// It is also redrawn when nothing has changed for this long.
const REDRAW_LULL: Duration = Duration::from_secs(2);
/// A controller repeats a Warning at each resync for as long as it applies.
const WARNING_RESYNCS: u32 = 3;

pub struct Film {
    provider: String,
    secrets: Secrets,
    reel: Reel,
    diagram: Diagram,
    verdicts: Verdicts,
    /// The shapes and the verdicts that the reel has last been told of.
    shapes: BTreeMap<String, Value>,
    judged: BTreeMap<String, Value>,
    now: Duration,
    /// How many changes wait to be drawn, and when the last of them was.
    undrawn: (usize, Duration),
}

#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    excerpt: Excerpt<'a>,
    provider: &'a str,
    now: u128,
    controls: Option<&'a Controls>,
}

impl Film {
    /// For a live demo.
    pub fn new(scenario: &Scenario) -> Self {
        Self::on(Reel::new(LIVE_BYTES_MAX), scenario)
    }

    fn on(reel: Reel, scenario: &Scenario) -> Self {
        let mut film = Self {
            provider: scenario.provider.to_string(),
            secrets: Secrets::of(scenario),
            reel,
            diagram: Diagram::new(scenario),
            verdicts: Verdicts::new(scenario),
            shapes: BTreeMap::new(),
            judged: BTreeMap::new(),
            now: Duration::ZERO,
            undrawn: (0, Duration::ZERO),
        };
        film.judge(|_| {});
        film
    }

    /// A finished run, as JSON.
    pub fn recording(outcome: &Outcome) -> String {
        let scenario = &outcome.loaded.scenario;
        let mut film = Self::on(Reel::new(RECORDED_BYTES_MAX), scenario);
        film.secrets = Secrets::of_run(outcome);
        film.verdicts.await_end();
        film.judge(|verdicts| outcome.waived.iter().for_each(|check| verdicts.waive(check)));
        let mut is_settling = false;
        for entry in &outcome.entries {
            let (changes, changed_at) = film.undrawn;
            let is_due = matches!(entry.event, Event::Step { .. })
                || changes * REDRAW_SHARE > film.diagram.size()
                || entry.at >= changed_at + REDRAW_LULL;
            if changes > 0 && is_due {
                film.draw(film.now, None);
            }
            if let Event::Step { index, .. } = &entry.event {
                let step = index.and_then(|index| scenario.steps.get(index));
                if std::mem::replace(&mut is_settling, matches!(step, Some(Step::Settle { .. }))) {
                    film.now = entry.at;
                    film.settled();
                }
            }
            film.take_in(entry);
        }
        film.draw(film.now, None);
        match (&outcome.verdict, &scenario.expect_failure) {
            (Verdict::Failed(violation), _) => film.broke(violation),
            (Verdict::Passed, None) => film.judge(Verdicts::passed),
            _ => {}
        }
        film.json(0, None)
    }

    /// Empties it. Pages that follow it start over.
    pub fn restart(&mut self, scenario: &Scenario) {
        *self = Self::on(self.reel.successor(), scenario);
    }

    pub fn take_in(&mut self, entry: &Entry) {
        self.now = self.now.max(entry.at);
        self.secrets.learn_from(entry);
        if let Some(item) = items::of(&self.secrets.hide_entry(entry)) {
            self.reel.push(item);
        }
        if self.diagram.take_in(entry) {
            self.undrawn = (self.undrawn.0 + 1, entry.at);
        }
        match &entry.event {
            Event::Edit { .. } => self.unsettled(),
            Event::Cloud(change) if change.actor != Actor::Provider => self.unsettled(),
            _ => {}
        }
    }

    /// Brings the diagram up to date. A `cloud` is asked which targets a connection would really reach.
    pub fn draw(&mut self, now: Duration, cloud: Option<&dyn Cloud>) {
        self.now = self.now.max(now);
        self.undrawn.0 = 0;
        let pace = if cloud.is_some() { Pace::REAL } else { Pace::SIMULATED };
        let shapes = self.diagram.shapes(cloud, self.now.saturating_sub(WARNING_RESYNCS * pace.resync));
        // Painters compare passwords, so they are given the entries as they are.
        let shapes = shapes.into_iter().map(|(key, shape)| (key, self.secrets.hide_value(&shape))).collect();
        tell_changes(&mut self.reel, self.now, &mut self.shapes, shapes);
    }

    pub fn broke(&mut self, violation: &Violation) {
        let violation = &self.secrets.hide_violation(violation);
        if self.verdicts.broke(violation) {
            let Violation { check, expected, found, .. } = violation;
            let ms = self.now.as_millis();
            self.reel.push(
                json!({ "type": "broke", "ms": ms, "check": check, "expected": expected, "found": found }),
            );
            self.judge(|_| {});
        }
    }

    /// The checks that wait for things to settle hold now.
    pub fn settled(&mut self) {
        self.judge(Verdicts::settled);
    }

    pub fn unsettled(&mut self) {
        self.judge(Verdicts::unsettled);
    }

    /// All that a page has missed since it was told to ask from `since`, as JSON.
    pub fn answer(&self, since: u64, controls: &Controls) -> String {
        self.json(since, Some(controls))
    }

    fn json(&self, since: u64, controls: Option<&Controls>) -> String {
        let (excerpt, now) = (self.reel.since(since), self.now.as_millis());
        serde_json::to_string(&Answer { excerpt, provider: &self.provider, now, controls })
            .expect("every key in it is a string")
    }

    fn judge(&mut self, change: impl FnOnce(&mut Verdicts)) {
        change(&mut self.verdicts);
        let verdicts = self.verdicts.all().map(|(name, verdict)| (format!("check/{name}"), json!(verdict)));
        tell_changes(&mut self.reel, self.now, &mut self.judged, verdicts.collect());
    }
}

fn tell_changes(
    reel: &mut Reel,
    at: Duration,
    told: &mut BTreeMap<String, Value>,
    now: BTreeMap<String, Value>,
) {
    let gone = told.keys().filter(|key| !now.contains_key(*key)).map(|key| (key, &Value::Null));
    for (key, value) in gone.chain(now.iter().filter(|(key, value)| told.get(*key) != Some(value))) {
        reel.push(json!({ "type": "shape", "ms": at.as_millis(), "key": key, "value": value }));
    }
    *told = now;
}
