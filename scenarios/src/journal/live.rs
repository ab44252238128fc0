//! A journal with no end in sight. Its checks go on after a violation, and it can be kept from growing.

use super::{Entry, Journal, State};
use crate::checks::Violation;

impl Journal {
    pub fn live() -> Self {
        let journal = Self::default();
        journal.lock().untaken = Some(Vec::new());
        journal
    }

    pub fn take_violations(&self) -> Vec<Violation> {
        self.lock().untaken.as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub fn entries_since(&self, seq: usize) -> Vec<Entry> {
        let State { entries, forgotten, .. } = &*self.lock();
        entries.get(seq.saturating_sub(*forgotten)..).unwrap_or_default().to_vec()
    }

    /// After this, an entry's `seq` is no longer its index, so no step may look back.
    pub fn forget_before(&self, seq: usize) {
        let State { entries, forgotten, .. } = &mut *self.lock();
        let count = seq.saturating_sub(*forgotten).min(entries.len());
        entries.drain(..count);
        *forgotten += count;
    }

    /// Drops what is known of objects that are gone. Things must have settled, or news of them may yet come.
    pub fn forget_what_is_gone(&self) {
        let State { view, checks, pushed, .. } = &mut *self.lock();
        let uids = view.uids();
        view.forget_all_but(&uids);
        checks.iter_mut().for_each(|check| check.forget_all_but(view, &uids));
        pushed.retain(|subject, _| view.has_resource(subject));
    }
}
