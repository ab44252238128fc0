//! `lbsim bench`: one workload for any controller, measured from the journal and from the outside of its process.

mod figures;
mod table;
mod usage;
mod workload;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

pub use figures::Figures;
pub use table::table;
pub use usage::Usage;
pub use workload::{Phase, Workload};

/// What the runner plays in place of a scenario's end, and what it notes on the way.
pub struct Bench {
    pub workload: Workload,
    spans: Mutex<Vec<Span>>,
}

/// One phase of a run.
pub struct Span {
    pub phase: Phase,
    /// Its part of the journal.
    pub entries: Range<usize>,
    pub overlapping_writes: Option<u64>,
    pub usage: Option<Usage>,
}

impl Bench {
    pub fn new(workload: Workload) -> Self {
        Self { workload, spans: Mutex::default() }
    }

    pub fn note(&self, span: Span) {
        self.spans.lock().unwrap_or_else(PoisonError::into_inner).push(span);
    }

    /// The phases that were played to their end.
    pub fn take_spans(&self) -> Vec<Span> {
        std::mem::take(&mut self.spans.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
