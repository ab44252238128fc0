//! Puts what an in-process controller logs through `tracing` into its run's journal.

use std::cell::RefCell;
use std::io;
use std::sync::LazyLock;

use tracing::{Dispatch, Level};

use crate::journal::{Event, Journal};
use crate::model::Process;

thread_local! {
    static JOURNAL: RefCell<Option<Journal>> = const { RefCell::new(None) };
}

tokio::task_local! {
    static SPEAKER: Process;
}

/// Runs `work` with what it logs put down to `process`.
pub fn speaking_as<F: Future>(process: Process, work: F) -> impl Future<Output = F::Output> {
    SPEAKER.scope(process, work)
}

/// Whose task this is. One that a process spawned by itself is taken for the controller's.
pub fn speaker() -> Process {
    SPEAKER.try_get().unwrap_or(Process::Controller)
}

pub fn line(text: &[u8]) -> Event {
    Event::Log(speaker(), String::from_utf8_lossy(text).trim().into())
}

/// One for all runs: each new dispatcher makes `tracing` revisit every call site in the process.
static DISPATCH: LazyLock<Dispatch> = LazyLock::new(|| {
    let format = tracing_subscriber::fmt().without_time().with_target(false).with_max_level(Level::INFO);
    format.with_writer(|| ToJournal).into()
});

/// Calls `run` with this thread's logs going to `journal`.
pub fn capture_logs<T>(journal: &Journal, run: impl FnOnce() -> T) -> T {
    JOURNAL.set(Some(journal.clone()));
    let result = tracing::dispatcher::with_default(&DISPATCH, run);
    JOURNAL.set(None);
    result
}

struct ToJournal;

impl io::Write for ToJournal {
    /// The formatter writes each event whole.
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        let event = line(text);
        JOURNAL.with_borrow(|journal| journal.as_ref().map(|journal| journal.record(event)));
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
