//! The stable names of everything that can fail a run, and when each is judged.

use std::fmt;

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum When {
    Always,
    Settled,
    End,
    /// Only in some runs.
    Other,
}

pub type Table = &'static [(&'static str, When)];

macro_rules! checks {
    ($($name:ident = $word:literal, $when:ident;)+) => {
        $(pub const $name: &str = $word;)+
        /// A provider or a companion may have more.
        pub const SHARED: Table = &[$(($name, When::$when)),+];
    };
}

checks! {
    FOREIGN_UNTOUCHED = "foreign-untouched", Always;
    ADDRESS_EXCLUSIVE = "address-exclusive", Always;
    ADDRESS_STABLE = "address-stable", Always;
    NODE_KEPT = "node-kept", Always;
    NO_CRASH = "no-crash", Always;
    NO_SPIN = "no-spin", Always;
    PERMITTED = "permitted", Other;
    SERVED = "served", Settled;
    IP_MODE = "ip-mode", Other;
    NO_LEAK = "no-leak", Settled;
    DELETES_FINISH = "deletes-finish", Settled;
    EXPLAINED = "explained", Settled;
    REACHABLE = "reachable", Settled;
    RESTRICTED = "restricted", Always;
    NO_OUTAGE = "no-outage", Always;
    ORPHANS_KEPT = "orphans-kept", Always;
    QUIET = "quiet", End;
    SETTLES = "settles", Other;
    FAULT_FIRED = "fault-fired", End;
    STEP = "step", Other;
    UNINTERRUPTED = "uninterrupted", Other;
    SAME_OUTCOME = "same-outcome", Other;
}

#[derive(Clone, Debug)]
pub struct Violation {
    pub check: &'static str,
    pub expected: String,
    pub found: String,
    /// Names and ids that mark a request as relevant to this failure.
    pub about: Vec<String>,
}

impl Violation {
    pub fn new(check: &'static str, expected: impl fmt::Display, found: impl fmt::Display) -> Self {
        Self { check, expected: expected.to_string(), found: found.to_string(), about: Vec::new() }
    }

    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.about.push(subject.to_string());
        self
    }
}
