//! What is kept of the journal: its totals, its last entries in memory, and perhaps the others on disk.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use serde_json::Value;

use super::{Entry, Event};

/// In units of about 4 KiB. Most runs fit, and so need neither a replay nor a file.
const WEIGHT_MAX: usize = 6_000;

/// What becomes of entries that no longer fit in memory.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Overflow {
    /// For a run that can be replayed, or that nobody will look back on.
    #[default]
    Drop,
    Spill,
}

#[derive(Default)]
pub struct Log {
    pub totals: Totals,
    overflow: Overflow,
    latest: Vec<Entry>,
    weight: usize,
    file: Option<File>,
    /// The offset and length of each list of entries in the file.
    batches: Vec<(u64, usize)>,
    dropped: usize,
}

#[derive(Default)]
pub struct Totals {
    pub entries: usize,
    /// Those that are no log lines, which a loop that gets nowhere may well write.
    pub progress: usize,
    pub requests: usize,
    pub duration: Duration,
    pub notes: Vec<String>,
    /// The last that began: its index, unless it was implied, and its text.
    pub step: Option<(Option<usize>, String)>,
}

impl Log {
    pub(super) fn new(overflow: Overflow) -> Self {
        Self { overflow, ..Self::default() }
    }

    pub(super) fn push(&mut self, entry: Entry) {
        let totals = &mut self.totals;
        (totals.entries, totals.duration) = (totals.entries + 1, entry.at);
        totals.progress += usize::from(!matches!(entry.event, Event::Log(..)));
        match &entry.event {
            Event::Request(_) => totals.requests += 1,
            Event::Note(note) => totals.notes.push(note.clone()),
            Event::Step { index, text } => totals.step = Some((*index, text.clone())),
            _ => {}
        }
        self.weight += weight(&entry);
        self.latest.push(entry);
        // Once it has had to let go, more than the last few are of no use.
        let has_overflowed = self.dropped > 0 || !self.batches.is_empty();
        if self.weight > if has_overflowed { WEIGHT_MAX / 8 } else { WEIGHT_MAX } {
            self.let_go(self.latest.len().div_ceil(2));
        }
    }

    fn let_go(&mut self, count: usize) {
        let oldest = Vec::from_iter(self.latest.drain(..count));
        self.weight = self.latest.iter().map(weight).sum();
        if self.overflow == Overflow::Spill {
            let Err(error) = self.spill(&oldest) else { return };
            self.totals
                .notes
                .push(format!("the journal has a gap, as it cannot be written to a temporary file: {error}"));
            self.overflow = Overflow::Drop;
        }
        self.dropped += count;
    }

    fn spill(&mut self, entries: &[Entry]) -> io::Result<()> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let (json, offset) =
            (serde_json::to_vec(entries)?, self.batches.last().map_or(0, |(at, length)| at + *length as u64));
        self.file.insert(file).write_all_at(&json, offset)?;
        self.batches.push((offset, json.len()));
        Ok(())
    }

    pub fn is_whole(&self) -> bool {
        self.dropped == 0
    }

    /// All that were kept, oldest first.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = Entry> {
        let unreadable = |error| {
            let event = Event::Note(format!("a part of the journal cannot be read back: {error}"));
            vec![Entry { seq: 0, at: Duration::ZERO, event }]
        };
        let spilled = self.batches.iter().flat_map(move |batch| self.read(*batch).unwrap_or_else(unreadable));
        let parsed = spilled.map(|entry| match entry.event {
            Event::Object { change, .. } => Entry { event: Event::object(change), ..entry },
            _ => entry,
        });
        parsed.chain(self.latest.iter().cloned())
    }

    fn read(&self, (offset, length): (u64, usize)) -> io::Result<Vec<Entry>> {
        let mut json = vec![0; length];
        self.file.iter().try_for_each(|file| file.read_exact_at(&mut json, offset))?;
        Ok(serde_json::from_slice(&json)?)
    }
}

/// A change in the cluster weighs through the reply or the edit that comes with it.
fn weight(entry: &Entry) -> usize {
    fn size(value: &Value) -> usize {
        match value {
            Value::Array(items) => items.iter().map(size).sum(),
            Value::Object(fields) => fields.values().map(size).sum(),
            other => 32 + other.as_str().map_or(0, str::len),
        }
    }
    let bytes = match &entry.event {
        Event::Reply { body, .. } => body.len(),
        Event::Edit { after, .. } => size(after),
        Event::Log(_, line) => line.len(),
        _ => 0,
    };
    1 + bytes / 1024
}
