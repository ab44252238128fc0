//! What a process has used, as Linux tells it.

use std::fs;
use std::time::Duration;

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
        let read = |file| fs::read_to_string(format!("/proc/{pid}/{file}")).ok();
        Self::parse(&read("stat")?, &read("status")?)
    }

    /// What was used after `earlier`, a reading of the same process.
    pub fn since(self, earlier: Self) -> Self {
        Self { cpu: self.cpu.saturating_sub(earlier.cpu), ..self }
    }

    fn parse(stat: &str, status: &str) -> Option<Self> {
        // The program's name comes before these fields, and may hold spaces and brackets.
        let mut ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).map(str::parse::<u32>);
        let (user, system) = (ticks.next()?.ok()?, ticks.next()?.ok()?);
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        let peak_kib: u64 = peak.split_whitespace().next()?.parse().ok()?;
        Some(Self { cpu: TICK * user + TICK * system, peak_bytes: peak_kib * 1024 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_brackets_does_not_shift_the_fields() {
        let stat = "7 (a) b) S 1 7 7 0 -1 4194560 90 0 0 0 150 25 3 4 20 0";
        let usage = Usage::parse(stat, "VmPeak:\t 9000 kB\nVmHWM:\t    2048 kB\n");
        assert_eq!(usage, Some(Usage { cpu: Duration::from_millis(1750), peak_bytes: 2 << 20 }));
    }
}
