//! What a process has used, as Linux tells it.

use std::time::Duration;

use procfs_core::FromRead;
use procfs_core::process::{Stat, Status};

/// `/proc` counts CPU time in these on every architecture that Rust and Linux share.
const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub cpu: Duration,
    /// The most that was ever resident, the program's own code included.
    pub peak_bytes: u64,
}

impl Usage {
    /// `None` if the process is gone, or there is no `/proc`.
    pub fn of(pid: u32) -> Option<Self> {
        let (stat, status) =
            (Stat::from_file(format!("/proc/{pid}/stat")), Status::from_file(format!("/proc/{pid}/status")));
        let ticks = stat.ok().and_then(|stat| u32::try_from(stat.utime + stat.stime).ok())?;
        Some(Self { cpu: TICK * ticks, peak_bytes: status.ok()?.vmhwm? * 1024 })
    }

    /// What was used after `earlier`, a reading of the same process.
    pub fn since(self, earlier: Self) -> Self {
        Self { cpu: self.cpu.saturating_sub(earlier.cpu), ..self }
    }
}
