//! Durations as people write them: `500ms`, `30s`, `1m30s`.

use std::fmt;
use std::time::Duration;

use jiff::SignedDuration;
use jiff::fmt::friendly::{Spacing, SpanPrinter};

use super::{Malformed, limits};

pub fn parse(text: &str) -> Result<Duration, Malformed> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    let help = "write a number and a unit, such as `500ms`, `30s`, `5m` or `1h`";
    // jiff also reads ISO 8601, clock times and phrases, which the format does not promise.
    let is_plain = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'z' | b'.' | b' ' | 0x80..));
    let signed = text.parse::<SignedDuration>().ok().filter(|_| is_plain);
    let duration = signed.and_then(|signed| Duration::try_from(signed).ok());
    match duration.ok_or_else(|| Malformed::new(text, "a duration", help))? {
        duration if duration > limits::DURATION => {
            Err(Malformed::new(text, "a duration of at most 24h", "use a shorter time"))
        }
        duration => Ok(duration),
    }
}

/// Displays a duration in the form that `parse` reads.
pub struct Human(pub Duration);

impl fmt::Display for Human {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&SpanPrinter::new().spacing(Spacing::None).unsigned_duration_to_string(&self.0))
    }
}
