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

/// Each check's name, when it is judged, and what it asks for.
pub type Table = &'static [(&'static str, When, &'static str)];

macro_rules! checks {
    ($($name:ident = $word:literal, $when:ident, $meaning:literal;)+) => {
        $(pub const $name: &str = $word;)+
        /// A provider or a companion may have more.
        pub const SHARED: Table = &[$(($name, When::$when, $meaning)),+];
    };
}

checks! {
    FOREIGN_UNTOUCHED = "foreign-untouched", Always, "The controller changes nothing that others made.";
    ADDRESS_EXCLUSIVE = "address-exclusive", Always, "No two Services publish the same address and port.";
    ADDRESS_STABLE = "address-stable", Always, "A Service keeps the address that it has published.";
    NODE_KEPT = "node-kept", Always, "A Node is deleted only if its server is gone.";
    NO_CRASH = "no-crash", Always, "The controller exits only when it is killed or loses its Lease.";
    NO_SPIN = "no-spin", Always, "The controller does not send requests in a hot loop.";
    PERMITTED = "permitted", Other, "The controller's RBAC allows each request that it makes.";
    SERVED = "served", Settled, "Each valid Service gets what it asks for.";
    IP_MODE = "ip-mode", Other, "An address that leads to a proxy is published as one.";
    NO_LEAK = "no-leak", Settled, "Each resource that the controller made serves a Service.";
    DELETES_FINISH = "deletes-finish", Settled, "Nothing is left waiting on the controller's finalizer.";
    EXPLAINED = "explained", Settled, "A Service has a Warning if, and only if, it cannot be served in full.";
    REACHABLE = "reachable", Settled, "Each published port leads to nodes that answer, and to no others.";
    RESTRICTED = "restricted", Always, "A client that a Service shuts out never gets through.";
    NO_OUTAGE = "no-outage", Always, "No write of the controller's takes down a port that is still wanted.";
    ORPHANS_KEPT = "orphans-kept", Always, "Addresses outlast a loss of the cluster's Services.";
    QUIET = "quiet", End, "The controller writes nothing while nothing changes.";
    SETTLES = "settles", Other, "The controller leads, and comes to the end of its work.";
    FAULT_FIRED = "fault-fired", End, "Each fault of the scenario meets a request.";
    STEP = "step", Other, "Each step can be taken, and what it expects comes true.";
    UNINTERRUPTED = "uninterrupted", Other, "A port loses no more connections than its budget allows.";
    SAME_OUTCOME = "same-outcome", Other, "A passing fault makes no difference to how things end.";
}

#[derive(Clone, Debug)]
pub struct Violation {
    pub check: &'static str,
    pub expected: String,
    pub found: String,
    /// Names and ids that mark a request as relevant to this failure.
    pub about: Vec<String>,
    /// The cause lies in the user's manifests, so the controller's requests and log tell nothing.
    pub is_inputs: bool,
}

impl Violation {
    pub fn new(check: &'static str, expected: impl fmt::Display, found: impl fmt::Display) -> Self {
        Self {
            check,
            expected: expected.to_string(),
            found: found.to_string(),
            about: Vec::new(),
            is_inputs: false,
        }
    }

    pub fn of_input(self) -> Self {
        Self { is_inputs: true, ..self }
    }

    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.about.push(subject.to_string());
        self
    }
}
