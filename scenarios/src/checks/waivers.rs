//! Checks that the user has waived. They are still made, so that a run can say what it let pass.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::model::Violation;

/// Of one run. Clones share what was excused.
#[derive(Clone)]
pub struct Waivers {
    waived: Vec<&'static str>,
    /// The first violation of each.
    excused: Arc<Mutex<BTreeMap<&'static str, Violation>>>,
}

impl Waivers {
    pub fn new(waived: &[&'static str]) -> Self {
        Self { waived: waived.into(), excused: Arc::default() }
    }

    pub fn cover(&self, check: &str) -> bool {
        self.waived.contains(&check)
    }

    /// Hands the violation back unless its check is waived.
    pub fn excuse(&self, violation: Violation) -> Result<(), Violation> {
        if !self.cover(violation.check) {
            return Err(violation);
        }
        self.excused.lock().entry(violation.check).or_insert(violation);
        Ok(())
    }

    pub fn notes(&self) -> Vec<String> {
        let note = |Violation { check, expected, found, .. }: &Violation| {
            format!("{check} is waived, and did not hold. Expected: {expected}. Found: {found}")
        };
        self.excused.lock().values().map(note).collect()
    }
}
