//! What can happen in a run.

use std::collections::BTreeSet;
use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, StatusCode, Uri};
use lbsim_fakecloud::faults::{Api, Effect, WatchEffect};
use lbsim_fakecloud::kubernetes::{ObjectChange, Reversal};
use lbsim_fakecloud::model::cloud::Change;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::objects::{Node, Service};
use crate::model::{Health, Port, Process, Project, ServiceName};

#[derive(Clone, Deserialize, Serialize)]
pub struct Entry {
    /// The entry's index in the journal.
    pub seq: usize,
    pub at: Duration,
    pub event: Event,
}

impl Entry {
    pub fn request(&self) -> Option<&Request> {
        match &self.event {
            Event::Request(request) => Some(request),
            _ => None,
        }
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub enum Event {
    /// A step begins. Those implied at the start and the end have no index.
    Step {
        index: Option<usize>,
        text: String,
    },
    Note(String),
    Request(Arc<Request>),
    /// What the server said, even if a fault then kept it from the sender. Reads that succeed keep no body.
    /// Kubernetes answers a write in JSON, whatever the sender's encoding.
    Reply {
        request: Arc<Request>,
        #[serde(with = "http_serde::status_code")]
        status: StatusCode,
        #[serde(with = "as_text")]
        body: Bytes,
    },
    WatchFault {
        resource: String,
        effect: WatchEffect,
    },
    Object {
        change: ObjectChange,
        #[serde(skip)]
        read: Reading,
    },
    Cloud(Change),
    /// What has become of modelled pods, and the Services whose node ports answer differently for it.
    Pods {
        news: Vec<String>,
        services: Vec<ServiceName>,
    },
    /// A port's traffic has changed. `None` is a port that is no longer wanted.
    Traffic {
        service: ServiceName,
        port: Port,
        health: Option<Health>,
        why: String,
    },
    /// The scenario itself wrote this object, which is also reported as `Object`.
    Edit {
        before: Option<Arc<Value>>,
        after: Arc<Value>,
    },
    /// The scenario is about to write a Service's status, or to delete a resource, that has these addresses.
    Tampering(Vec<IpAddr>),
    /// The scenario is about to change something through the provider's API.
    Drift,
    /// The scenario is about to put a snapshot back, which is then reported as `Object`s.
    Restore(Vec<Reversal>),
    /// Whether a fault now fails every request to the provider.
    CloudDown(bool),
    /// The controller restarts with a token of this project.
    Token(Project),
    /// The controller changed something in the other project.
    Trespass(Change),
    /// The settled checks hold, and the controller has no cause left to act on what it saw before. Exemptions end here.
    Settled {
        /// The UIDs of the Services that cannot be served in full. Their exemptions go on.
        troubled: BTreeSet<String>,
        /// What is rightly kept although it serves no Service.
        held: BTreeSet<String>,
    },
    /// The scenario lets the controller have what the scenario made: a resource, or by kind and UID an object's content.
    HandOver {
        collection: String,
        id: String,
    },
    Process {
        start: Start,
        change: Life,
    },
    Log(Process, String),
}

impl Event {
    pub fn object(change: ObjectChange) -> Self {
        let object = change.object.as_ref();
        let read = match change.kind.as_str() {
            "Service" => Service::deserialize(object).ok().map(|service| Reading::Service(service.into())),
            "Node" => Node::deserialize(object).ok().map(|node| Reading::Node(node.into())),
            _ => None,
        };
        Self::Object { change, read: read.unwrap_or(Reading::Other) }
    }
}

/// The kinds that many checks look at are parsed once.
#[derive(Clone, Default)]
pub enum Reading {
    Service(Arc<Service>),
    Node(Arc<Node>),
    #[default]
    Other,
}

/// One start of one replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Start {
    pub process: Process,
    pub replica: usize,
    pub number: usize,
}

impl fmt::Display for Start {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}.{}", self.process, self.replica + 1, self.number + 1)
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Life {
    Started,
    Killed,
    Exited(String),
    Panicked(String),
}

impl fmt::Display for Life {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Started => f.write_str("started"),
            Self::Killed => f.write_str("was killed"),
            Self::Exited(how) => write!(f, "exited: {how}"),
            Self::Panicked(message) => write!(f, "panicked: {message}"),
        }
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Request {
    pub seq: usize,
    pub at: Duration,
    pub from: Start,
    pub api: Api,
    #[serde(with = "http_serde::method")]
    pub method: Method,
    #[serde(with = "http_serde::uri")]
    pub uri: Uri,
    /// Of a protobuf body, an outline in JSON: its kind, and its name, UID and version.
    #[serde(with = "as_text")]
    pub body: Bytes,
    pub fault: Option<Effect>,
    /// What it is about, if it only says again what the last push about that said.
    pub repeats: Option<String>,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
pub enum Purpose {
    /// Not the discovery of their API group, which a client may read with all the others.
    Lease,
    /// A write to anything but a Lease or an Event, and no mere repeat. A question changes nothing, nor does a dry run.
    Work,
    Other,
}

impl Request {
    /// The companion sends the others.
    pub fn is_from_controller(&self) -> bool {
        self.from.process == Process::Controller
    }

    pub fn mentions(&self, subjects: &[String]) -> bool {
        let text = format!("{self} {}", String::from_utf8_lossy(&self.body));
        subjects.iter().any(|subject| text.contains(subject))
    }

    pub fn is_write(&self) -> bool {
        !self.method.is_safe()
    }

    pub fn is_for_lease(&self) -> bool {
        self.purpose == Purpose::Lease
    }

    pub fn is_work(&self) -> bool {
        self.purpose == Purpose::Work
    }

    /// The plural and the object's name, if any, in a Kubernetes path.
    pub fn kubernetes_target(&self) -> Option<(&str, Option<&str>)> {
        self.uri.path().strip_prefix("/api").filter(|_| self.api == Api::Kubernetes).and_then(target_in)
    }

    pub fn target(&self) -> &str {
        self.uri.path_and_query().map_or("/", |target| target.as_str().trim_end_matches('?'))
    }
}

/// `path` is what follows `/api`.
fn target_in(path: &str) -> Option<(&str, Option<&str>)> {
    let mut segments = path.split('/');
    let first = match segments.next()? {
        "" => segments.nth(1)?,
        "s" => segments.nth(2)?,
        _ => return None,
    };
    match (first, segments.next(), segments.next()) {
        ("namespaces", _, Some(plural)) => Some((plural, segments.next())),
        (plural, name, _) => Some((plural, name)),
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.target())
    }
}

/// Every report shows a body as text.
mod as_text {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(body: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&String::from_utf8_lossy(body))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<bytes::Bytes, D::Error> {
        String::deserialize(from).map(Into::into)
    }
}
