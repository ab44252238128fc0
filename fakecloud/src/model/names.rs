//! Names that are fixed when the program is built, and that a record on disk has as text.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use serde::{Deserialize, Deserializer};

/// Spelt so, serde does not try to borrow it from its input.
pub type Name = &'static str;

/// Each different name is kept once, for good.
pub fn intern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Name, D::Error> {
    static KNOWN: Mutex<BTreeSet<Name>> = Mutex::new(BTreeSet::new());
    let (text, mut known) = (String::deserialize(deserializer)?, KNOWN.lock());
    let name = known.get(text.as_str()).copied().unwrap_or_else(|| text.leak());
    known.insert(name);
    Ok(name)
}
