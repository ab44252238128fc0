use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Map, Value};

use super::{Address, Api, Fault, NodeSpec, ObjectRef, Port, Process, RequestPattern, ServiceName};

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Service(ServiceStep),
    /// Kubernetes objects. Those read from a file have each `${` escaped, so interpolation restores them as they were.
    Apply(Vec<Value>),
    Patch {
        object: ObjectRef,
        merge: Value,
    },
    Delete(ObjectRef),
    Node(NodeAction),
    Cloud(CloudStep),
    /// `controller: restart` and the like.
    Process(Process, ProcessAction),
    /// Restarts the controller with the token of this project.
    Token(Project),
    /// Copies the cluster's store, under this name.
    Snapshot(String),
    /// Puts a snapshot back while the controller is down. The cloud stays as it is.
    Restore(String),
    /// What the scenario has written into this object stands for the work of an earlier controller.
    HandOver(ObjectRef),
    Fault(Fault),
    Heal,
    Wait(Duration),
    Settle {
        within: Option<Duration>,
    },
    Mark(String),
    Expect(Expect),
    Connect(Connect),
    Keep(Keep),
    /// Ends every `Keep`.
    Release,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ServiceStep {
    pub name: ServiceName,
    pub ports: Vec<Port>,
    pub annotations: BTreeMap<String, String>,
    /// Merged on top of the generated spec.
    pub spec: Map<String, Value>,
    /// The nodes that run a ready pod. `None` is every node, later ones too.
    pub pods: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NodeAction {
    Add(NodeSpec),
    Change(NodeChange, String),
}

keywords! {
    NodeChange is "change" {
        Remove = "remove", NotReady = "not-ready", Ready = "ready", Stop = "stop", Start = "start", Crash = "crash",
        Cordon = "cordon", Uncordon = "uncordon", Drain = "drain",
    }
}

/// What another user of the provider's API does.
#[derive(Clone, Debug, PartialEq)]
pub struct CloudStep {
    pub collection: String,
    pub action: CloudAction,
    /// No match, or a refusal, is then no failure.
    pub optional: bool,
    pub save: Option<String>,
}

/// An omitted `matches` is `{}`, which matches every resource.
#[derive(Clone, Debug, PartialEq)]
pub enum CloudAction {
    Create { with: Value, owner: Option<ServiceName> },
    Update { matches: Value, with: Value },
    Delete { matches: Value },
}

keywords! {
    ProcessAction is "action" {
        Restart = "restart",
        Stop = "stop",
        Start = "start",
        KillLeader = "kill-leader",
        UseOurs = "use-ours",
        UseOther = "use-other",
    }
}

keywords! {
    Project is "project" { Own = "own-project", Other = "other-project" }
}

/// How long a condition may take to hold, and how long it must then last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    pub within: Option<Duration>,
    /// Written `for`.
    pub hold: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expect {
    pub what: Expectation,
    /// Never set for `Requests`, which is judged once.
    pub timing: Timing,
    /// Only set for `Object`, `Cloud` and `Event`.
    pub save: Option<String>,
}

/// An omitted `matches` is `{}`, which matches everything.
#[derive(Clone, Debug, PartialEq)]
pub enum Expectation {
    Object {
        object: ObjectRef,
        matches: Value,
    },
    Absent(ObjectRef),
    Cloud {
        collection: String,
        matches: Value,
        count: Count,
    },
    Event {
        object: ObjectRef,
        kind: Option<EventType>,
        reason: Option<String>,
        message: Option<String>,
    },
    Requests {
        api: Api,
        request: RequestPattern,
        since: Option<String>,
        count: Count,
    },
    /// A substring of the controller's log or output.
    Log(String),
}

keywords! {
    EventType is "type of Event" { Normal = "Normal", Warning = "Warning" }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    AtLeastOne,
    Exactly(usize),
    AtMost(usize),
}

impl Count {
    pub fn allows(self, found: usize) -> bool {
        match self {
            Self::AtLeastOne => found > 0,
            Self::Exactly(count) => found == count,
            Self::AtMost(count) => found <= count,
        }
    }
}

impl std::fmt::Display for Count {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::AtLeastOne => f.write_str("at least one"),
            Self::Exactly(count) => write!(f, "exactly {count}"),
            Self::AtMost(count) => write!(f, "at most {count}"),
        }
    }
}

keywords! {
    Health is "health" {
        Up = "up",
        /// Some targets in rotation answer, and others do not.
        Degraded = "degraded",
        /// None answers.
        Down = "down",
    }
}

/// A new connection to a Service.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probe {
    pub service: ServiceName,
    pub port: Port,
    pub from: Option<Address>,
    /// `None` is the address that the Service publishes.
    pub to: Option<Address>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Connect {
    pub probe: Probe,
    pub reaches: BTreeSet<String>,
    pub timing: Timing,
}

/// Until `Release`, what new connections may lose in all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Keep {
    pub probe: Probe,
    /// Time with no target that answers. With zero, not even an instant.
    pub downtime: Duration,
    /// Time in which some targets answer and others do not. `None` is any.
    pub degraded: Option<Duration>,
}
