//! Spreads work over threads without letting their number show in the results.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::mpsc;
use std::thread;

use parking_lot::Mutex;

pub fn default_jobs() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Calls `take` with each item's result, in the order of `items`, until it breaks.
pub fn in_order<Item, Done: Send>(
    jobs: usize,
    items: impl Iterator<Item = Item> + Send,
    work: impl Fn(Item) -> Done + Sync,
    mut take: impl FnMut(Done) -> ControlFlow<()>,
) {
    let items = Mutex::new(items.enumerate());
    let next_item = || items.lock().next();
    thread::scope(|scope| {
        let (finished, results) = mpsc::sync_channel(jobs);
        for _ in 0..jobs {
            let (finished, next_item, work) = (finished.clone(), &next_item, &work);
            scope.spawn(move || {
                while let Some((index, item)) = next_item() {
                    if finished.send((index, work(item))).is_err() {
                        break;
                    }
                }
            });
        }
        drop(finished);
        let (mut early, mut due) = (BTreeMap::new(), 0);
        for (index, done) in results {
            early.insert(index, done);
            while let Some(done) = early.remove(&due) {
                due += 1;
                if take(done).is_break() {
                    return;
                }
            }
        }
    });
}
