//! How each check stands.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::checks::{FAULT_FIRED, QUIET, SETTLES, SHARED, When};
use crate::model::{Scenario, Violation};
use crate::runner::Catalog;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Holds,
    /// It is judged later.
    Pending,
    Broken,
    /// The scenario expects it to break, and it has not.
    Unbroken,
    Waived,
}

#[derive(Serialize)]
pub struct Verdict {
    name: &'static str,
    meaning: &'static str,
    when: When,
    state: State,
    /// What was expected and what was found.
    complaint: Option<[String; 2]>,
}

pub struct Verdicts {
    shown: BTreeMap<&'static str, Verdict>,
    meanings: BTreeMap<&'static str, &'static str>,
}

impl Verdicts {
    /// The checks that only some runs make appear when they break.
    pub fn new(scenario: &Scenario, catalog: &dyn Catalog) -> Self {
        let companion = scenario.companion.iter().flat_map(|_| catalog.companion().checks());
        let all = SHARED.iter().chain(catalog.provider(scenario.provider).checks()).chain(companion);
        let meanings = all.clone().map(|(name, _, meaning)| (*name, *meaning)).collect();
        let mut verdicts = Self { shown: BTreeMap::new(), meanings };
        for &(name, when, _) in all {
            match when {
                When::Always => verdicts.entry(name, when).state = State::Holds,
                When::Settled => verdicts.entry(name, when).state = State::Pending,
                When::End | When::Other => {}
            }
        }
        verdicts
    }

    pub fn all(&self) -> impl Iterator<Item = (&'static str, &Verdict)> {
        self.shown.iter().map(|(name, verdict)| (*name, verdict))
    }

    /// Lists the checks of a run that has an end.
    pub fn await_end(&mut self) {
        for name in [FAULT_FIRED, QUIET] {
            self.entry(name, When::End);
        }
    }

    pub fn waive(&mut self, name: &'static str) {
        self.entry(name, When::Other).state = State::Waived;
    }

    /// Returns whether that is news.
    pub fn broke(&mut self, violation: &Violation) -> bool {
        let when = if violation.check == SETTLES { When::Settled } else { When::Other };
        let verdict = self.entry(violation.check, when);
        let complaint = Some([violation.expected.clone(), violation.found.clone()]);
        verdict.state = State::Broken;
        std::mem::replace(&mut verdict.complaint, complaint) != verdict.complaint
    }

    pub fn failed_to_break(&mut self, check: &str) {
        if let Some((&name, _)) = self.meanings.get_key_value(check) {
            self.entry(name, When::Other).state = State::Unbroken;
        }
    }

    pub fn settled(&mut self) {
        self.turn(When::Settled, &[State::Pending, State::Broken], State::Holds);
    }

    pub fn unsettled(&mut self) {
        self.turn(When::Settled, &[State::Holds], State::Pending);
    }

    pub fn passed(&mut self) {
        self.settled();
        self.turn(When::End, &[State::Pending], State::Holds);
    }

    fn turn(&mut self, when: When, from: &[State], to: State) {
        for verdict in self.shown.values_mut().filter(|own| own.when == when && from.contains(&own.state)) {
            (verdict.state, verdict.complaint) = (to, None);
        }
    }

    fn entry(&mut self, name: &'static str, when: When) -> &mut Verdict {
        let meaning = self.meanings.get(name).copied().unwrap_or_default();
        self.shown.entry(name).or_insert(Verdict {
            name,
            meaning,
            when,
            state: State::Pending,
            complaint: None,
        })
    }
}
