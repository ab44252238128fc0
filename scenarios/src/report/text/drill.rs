//! A drill's findings, in words and as JSON.

use serde_json::{Value, json};

use super::traffic;
use crate::drill::{Findings, PortFinding};
use crate::model::printable_line;

pub fn lines(Findings { drill, played, ports, stuck, notes }: &Findings) -> String {
    let mut lines = vec![format!("{drill}: {played}")];
    lines.extend(notes.iter().map(|note| format!("  note: {note}")));
    lines.extend(stuck.iter().map(|why| format!("  stuck: {why}")));
    for (index, PortFinding { measured, recovers, reasons }) in ports.iter().enumerate() {
        lines.push(format!(
            "  {}{}",
            traffic::line(measured),
            if *recovers { "" } else { ", and it does not recover" }
        ));
        // The ports of one Service mostly share their fate.
        let words = |port: &PortFinding| {
            Vec::from_iter(port.reasons.iter().map(|own| (own.why.clone(), own.advice.clone())))
        };
        if ports.get(index + 1).is_some_and(|next| {
            next.measured.service == measured.service && words(next) == words(&ports[index])
        }) {
            continue;
        }
        for reason in reasons {
            lines.push(format!(
                "    why: {} ({:.1}s)",
                reason.why,
                (reason.loss.down + reason.loss.degraded).as_secs_f64()
            ));
            lines.push(format!("    try: {}", reason.advice));
        }
    }
    lines.iter().fold("\n".into(), |text, line| text + &printable_line(line) + "\n")
}

pub fn json(Findings { drill, played, ports, stuck, notes }: &Findings) -> Value {
    let port = |PortFinding { measured, recovers, reasons }: &PortFinding| {
        let reasons = reasons.iter().map(|own| {
            let [down, degraded] = [own.loss.down, own.loss.degraded].map(|time| time.as_secs_f64());
            json!({ "why": own.why, "advice": own.advice, "down_seconds": down, "degraded_seconds": degraded })
        });
        let mut port = traffic::json(measured);
        (port["recovers"], port["reasons"]) = (json!(recovers), reasons.collect());
        port
    };
    json!({ "drill": drill, "played": played, "stuck": stuck, "notes": notes, "ports": Value::from_iter(ports.iter().map(port)) })
}
