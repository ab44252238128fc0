//! JUnit XML: a suite for each scenario, and a case for each seed.

use std::fmt::Write;

use super::{Record, Status, printable};

pub fn render(records: &[Record], waived: &[&str]) -> String {
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"lbsim\" {}>\n",
        totals(records)
    );
    for suite in records.chunk_by(|a, b| a.scenario == b.scenario) {
        let name = escaped(&suite[0].scenario);
        let _ = writeln!(xml, "  <testsuite name=\"{name}\" {}>", totals(suite));
        if !waived.is_empty() {
            let checks = waived.join(",");
            let _ =
                writeln!(xml, "    <properties><property name=\"waived\" value=\"{checks}\"/></properties>");
        }
        for record in suite {
            let result = match &record.status {
                Status::Passed => String::new(),
                Status::Failed { check, message } => {
                    let headline = escaped(message.lines().next().unwrap_or_default());
                    format!("<failure type=\"{check}\" message=\"{headline}\">{}</failure>", escaped(message))
                }
                Status::Known { check, message, .. } => {
                    format!("<skipped message=\"known failure of {check}\">{}</skipped>", escaped(message))
                }
                Status::Skipped(reason) => format!("<skipped message=\"{}\"/>", escaped(reason)),
                Status::Broken(error) => format!("<error message=\"{}\"/>", escaped(error)),
            };
            let _ = writeln!(
                xml,
                "    <testcase classname=\"{name}\" name=\"{name} seed {}\">{result}</testcase>",
                record.seed
            );
        }
        xml.push_str("  </testsuite>\n");
    }
    xml + "</testsuites>\n"
}

fn totals(records: &[Record]) -> String {
    let count = |is_it: fn(&Status) -> bool| records.iter().filter(|record| is_it(&record.status)).count();
    format!(
        "tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\"",
        records.len(),
        count(|status| matches!(status, Status::Failed { .. })),
        count(|status| matches!(status, Status::Broken(_))),
        count(|status| matches!(status, Status::Skipped(_) | Status::Known { .. })),
    )
}

fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
