//! The fold from a journal to all that the page shows.

use std::collections::BTreeMap;
use std::time::Duration;

use lbsim_fakecloud::model::cloud::{Actor, Cloud};
use serde::Serialize;
use serde_json::{Value, json};

use super::buffer::{EventBuffer, Excerpt};
use super::diagram::Diagram;
use super::suspects::Suspects;
use super::verdicts::Verdicts;
use super::{Controls, Diagrams, items};
use crate::journal::{Entry, Event};
use crate::model::{Pace, Scenario, Step, Violation};
use crate::report::Secrets;
use crate::runner::{NOTHING_BROKE, Outcome, Verdict};

const LIVE_BYTES_MAX: usize = 4 << 20;
const RECORDED_BYTES_MAX: usize = 16 << 20;
/// A recording is redrawn once this share of all things has changed, so that its cost grows only with the journal.
const REDRAW_SHARE: usize = 32;
/// It is also redrawn when nothing has changed for this long.
const REDRAW_LULL: Duration = Duration::from_secs(2);
/// A controller repeats a Warning at each resync for as long as it applies.
const WARNING_RESYNCS: u32 = 3;

pub struct ReportModel {
    catalog: &'static dyn Diagrams,
    provider: &'static str,
    secrets: Secrets,
    buffer: EventBuffer,
    diagram: Diagram,
    verdicts: Verdicts,
    suspects: Suspects,
    /// The shapes and the verdicts that the buffer has last been told of.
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

impl ReportModel {
    /// For a live demo.
    pub fn new(scenario: &Scenario, catalog: &'static dyn Diagrams) -> Self {
        Self::on(EventBuffer::new(LIVE_BYTES_MAX), scenario, catalog)
    }

    fn on(buffer: EventBuffer, scenario: &Scenario, catalog: &'static dyn Diagrams) -> Self {
        let mut model = Self {
            catalog,
            provider: catalog.provider(scenario.provider).title(),
            secrets: Secrets::of(scenario, catalog),
            buffer,
            diagram: Diagram::new(scenario, catalog),
            verdicts: Verdicts::new(scenario, catalog),
            suspects: Suspects::default(),
            shapes: BTreeMap::new(),
            judged: BTreeMap::new(),
            now: Duration::ZERO,
            undrawn: (0, Duration::ZERO),
        };
        model.judge(|_| {});
        model
    }

    /// A finished run, as JSON.
    pub fn recording(outcome: &Outcome, catalog: &'static dyn Diagrams) -> String {
        let scenario = &outcome.run.loaded.scenario;
        let mut model = Self::on(EventBuffer::new(RECORDED_BYTES_MAX), scenario, catalog);
        model.secrets = Secrets::of_run(outcome);
        model.verdicts.await_end();
        model.judge(|verdicts| outcome.run.setup.waived.iter().for_each(|check| verdicts.waive(check)));
        let mut is_settling = false;
        for entry in outcome.entries() {
            let (changes, changed_at) = model.undrawn;
            let is_due = matches!(entry.event, Event::Step { .. })
                || changes * REDRAW_SHARE > model.diagram.size()
                || entry.at >= changed_at + REDRAW_LULL;
            if changes > 0 && is_due {
                model.draw(model.now, None);
            }
            if let Event::Step { index, .. } = &entry.event {
                let step = index.and_then(|index| scenario.steps.get(index));
                if std::mem::replace(&mut is_settling, matches!(step, Some(Step::Settle { .. }))) {
                    model.now = entry.at;
                    model.settled();
                }
            }
            model.take_in(&entry);
        }
        model.draw(model.now, None);
        match (&outcome.verdict, &scenario.expect_failure) {
            (Verdict::Failed(violation), Some(check)) if violation.found == NOTHING_BROKE => {
                model.judge(Verdicts::passed);
                model.judge(|verdicts| verdicts.failed_to_break(check));
            }
            (Verdict::Failed(violation), _) => model.broke(violation),
            (Verdict::Passed, Some(_)) => {
                outcome.measured.broken.iter().for_each(|violation| model.broke(violation))
            }
            (Verdict::Passed, None) => model.judge(Verdicts::passed),
            _ => {}
        }
        model.json(0, None)
    }

    /// Empties it. Pages that follow it start over.
    pub fn restart(&mut self, scenario: &Scenario) {
        *self = Self::on(self.buffer.successor(), scenario, self.catalog);
    }

    pub fn take_in(&mut self, entry: &Entry) {
        self.now = self.now.max(entry.at);
        self.secrets.learn_from(entry);
        self.suspects.take_in(entry);
        if let Some(item) = items::of(&self.secrets.hide_entry(entry)) {
            self.buffer.push(item);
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
        // Diagram sources compare passwords, so they are given the entries as they are.
        let shapes = shapes.into_iter().map(|(key, shape)| (key, self.secrets.hide_value(&shape))).collect();
        tell_changes(&mut self.buffer, self.now, &mut self.shapes, shapes);
    }

    pub fn broke(&mut self, violation: &Violation) {
        let (request, violation) =
            (self.suspects.culprit(violation), &self.secrets.hide_violation(violation));
        if self.verdicts.broke(violation) {
            let Violation { check, expected, found, .. } = violation;
            let ms = self.now.as_millis();
            self.buffer.push(
                json!({ "type": "broke", "ms": ms, "check": check, "expected": expected, "found": found, "request": request }),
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
        let (excerpt, now) = (self.buffer.since(since), self.now.as_millis());
        serde_json::to_string(&Answer { excerpt, provider: self.provider, now, controls })
            .expect("every key in it is a string")
    }

    fn judge(&mut self, change: impl FnOnce(&mut Verdicts)) {
        change(&mut self.verdicts);
        let verdicts = self.verdicts.all().map(|(name, verdict)| (format!("check/{name}"), json!(verdict)));
        tell_changes(&mut self.buffer, self.now, &mut self.judged, verdicts.collect());
    }
}

fn tell_changes(
    buffer: &mut EventBuffer,
    at: Duration,
    told: &mut BTreeMap<String, Value>,
    now: BTreeMap<String, Value>,
) {
    let gone = told.keys().filter(|key| !now.contains_key(*key)).map(|key| (key, &Value::Null));
    for (key, value) in gone.chain(now.iter().filter(|(key, value)| told.get(*key) != Some(value))) {
        buffer.push(json!({ "type": "shape", "ms": at.as_millis(), "key": key, "value": value }));
    }
    *told = now;
}
