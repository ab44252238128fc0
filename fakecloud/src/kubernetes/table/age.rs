//! How long ago, in the few digits that kubectl's users know.

use jiff::Timestamp;
use serde_json::Value;

use crate::kubernetes::json::Json;

type Unit = (i64, char);

const SECOND: Unit = (1, 's');
const MINUTE: Unit = (60, 'm');
const HOUR: Unit = (3600, 'h');
const DAY: Unit = (24 * HOUR.0, 'd');
const YEAR: Unit = (365 * DAY.0, 'y');

/// Below so many seconds, this unit, and perhaps a finer one for the rest.
const SCALES: [(i64, Unit, Option<Unit>); 8] = [
    (2 * MINUTE.0, SECOND, None),
    (10 * MINUTE.0, MINUTE, Some(SECOND)),
    (3 * HOUR.0, MINUTE, None),
    (8 * HOUR.0, HOUR, Some(MINUTE)),
    (2 * DAY.0, HOUR, None),
    (8 * DAY.0, DAY, Some(HOUR)),
    (2 * YEAR.0, DAY, None),
    (8 * YEAR.0, YEAR, Some(DAY)),
];

pub fn since(time: &Value, now: Timestamp) -> String {
    time.text().parse().map_or_else(|_| "<unknown>".into(), |time| short(now.duration_since(time).as_secs()))
}

fn short(seconds: i64) -> String {
    let seconds = seconds.max(0);
    let scale = SCALES.into_iter().find(|(limit, ..)| seconds < *limit);
    let (_, (size, letter), finer) = scale.unwrap_or((0, YEAR, None));
    let rest = finer.map(|(finer, letter)| (seconds % size / finer, letter)).filter(|(rest, _)| *rest > 0);
    let rest = rest.map(|(rest, letter)| format!("{rest}{letter}")).unwrap_or_default();
    format!("{}{letter}{rest}", seconds / size)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_older_the_coarser() {
        let ages = [-1, 119, 120, 135, 600, 3 * 3600 + 60, 30 * 3600, 50 * 3600, 400 * 86_400, 3000 * 86_400];
        assert_eq!(
            ages.map(super::short),
            ["0s", "119s", "2m", "2m15s", "10m", "3h1m", "30h", "2d2h", "400d", "8y"]
        );
    }
}
