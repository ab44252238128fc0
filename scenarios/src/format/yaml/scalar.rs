//! What unquoted text means. Manifests are written for kubectl, so `yes` is true and `0644` is octal.

use serde_json::{Number, Value};

/// The null, boolean or number that `text` stands for, or `None` if it is a string.
pub fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true.into()),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false.into()),
        _ => number(text).map(Value::Number),
    }
}

fn number(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    let digits = unsigned.replace('_', "");
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (rest, 16),
        Some(("0o", rest)) => (rest, 8),
        _ if digits.starts_with('0') && digits.chars().all(|digit| digit.is_digit(8)) => (&digits[..], 8),
        _ => (&digits[..], 10),
    };
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let whole = u64::from_str_radix(digits, radix).ok();
    let whole = whole.and_then(|whole| Number::from_i128(i128::from(whole) * sign));
    whole.or_else(|| Number::from_f64(text.parse().ok()?))
}
