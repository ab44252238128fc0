//! A benchmark's figures, for people.

use super::Figures;

const HEADINGS: [&str; 8] =
    ["phase", "seconds", "reads", "writes", "overlapping", "Kubernetes", "CPU seconds", "peak MiB"];

pub fn table(phases: &[Figures]) -> String {
    let line = |cells: [String; 8]| {
        let padded = cells
            .iter()
            .zip(HEADINGS)
            .skip(1)
            .map(|(cell, heading)| format!("{cell:>width$}", width = heading.len().max(7) + 2));
        format!("{:<7}{}\n", cells[0], padded.collect::<String>())
    };
    [HEADINGS.map(String::from)].into_iter().chain(phases.iter().map(cells)).map(line).collect()
}

fn cells(figures: &Figures) -> [String; 8] {
    let known = |cell: Option<String>| cell.unwrap_or_else(|| "-".into());
    [
        figures.phase.to_string(),
        format!("{:.2}", figures.seconds),
        figures.provider_reads.to_string(),
        figures.provider_writes.to_string(),
        known(figures.overlapping_writes.map(|count| count.to_string())),
        figures.kubernetes_requests.to_string(),
        known(figures.cpu_seconds.map(|seconds| format!("{seconds:.2}"))),
        known(figures.peak_bytes.map(|bytes| format!("{:.1}", bytes as f64 / f64::from(1 << 20)))),
    ]
}
