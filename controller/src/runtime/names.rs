//! What Kubernetes allows in names, and a hash for making names that stay.

/// A label's key, or a load balancer class.
pub fn is_qualified_name(text: &str) -> bool {
    match text.split_once('/') {
        Some((prefix, name)) => is_subdomain(prefix) && is_name(name),
        None => is_name(text),
    }
}

/// A label's value, unless that is empty.
pub fn is_name(text: &str) -> bool {
    text.len() <= 63 && is_word(text, |c| c.is_ascii_alphanumeric(), "-_.")
}

/// Whether `text` is a lower-case RFC 1123 subdomain.
pub fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_lower_case_word)
}

/// Whether `text` is a lower-case RFC 1123 label.
pub fn is_label(text: &str) -> bool {
    text.len() <= 63 && is_lower_case_word(text)
}

fn is_lower_case_word(text: &str) -> bool {
    is_word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-")
}

fn is_word(text: &str, anywhere: fn(char) -> bool, inside: &str) -> bool {
    text.starts_with(anywhere)
        && text.ends_with(anywhere)
        && text.chars().all(|c| anywhere(c) || inside.contains(c))
}

/// Finalizers and ports are named with it, so it can never change.
pub fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
