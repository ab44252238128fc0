//! `snapshot` and `restore`: the cluster goes back in time, and the cloud does not.

use serde_json::Value;

use super::Halt;
use super::steps::record_tampering;
use super::world::World;
use crate::journal::Event;

pub const NEEDS_MEMORY: &str = "only the in-memory cluster can be restored";

fn has_moved_on(now: &Value, then: &Value) -> bool {
    now["status"] != then["status"] || now["metadata"]["deletionTimestamp"].is_string()
}

impl World<'_> {
    pub fn take_snapshot(&self, name: &str) -> Result<(), Halt> {
        let backup = self.cluster.back_up().ok_or_else(|| Halt::Broken(NEEDS_MEMORY.into()))?;
        self.memory.borrow_mut().backups.insert(name.into(), backup);
        Ok(())
    }

    /// Every client of the API server is restarted, as etcd's instructions ask.
    pub fn restore(&self, name: &str) {
        let Some(backup) = self.memory.borrow().backups.get(name).cloned() else { return };
        let running: Vec<_> = self.processes.all().filter(|process| !process.is_stopped()).collect();
        running.iter().for_each(|process| process.stop());
        self.cluster.restore(backup, |reversals| {
            for (now, then) in
                reversals.iter().filter_map(|own| Some((own.now.as_deref(), own.then.as_deref()?)))
            {
                // A status that goes back may show an address that has since been given up.
                if then["kind"] == "Service" && now.is_none_or(|now| has_moved_on(now, then)) {
                    record_tampering(&self.journal, &*self.judges.rules, [now.unwrap_or(then), then]);
                }
            }
            self.journal.record(Event::Restore(reversals));
        });
        running.iter().for_each(|process| process.start());
    }
}
