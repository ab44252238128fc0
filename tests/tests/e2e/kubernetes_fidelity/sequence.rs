//! Generated sequences of requests, on so few names that they keep meeting.

use std::fmt;

use http::Method;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::canonical::Transcript;
use super::edits::{self, Kind};
use crate::api_server::{JSON, JSON_PATCH, MERGE, STRATEGIC, Server};

/// The object whose creation tells a watch that it has seen everything.
const LAST: &str = "last";

#[derive(Clone, Debug)]
pub struct Request {
    kind: Kind,
    name: &'static str,
    verb: Verb,
}

#[derive(Clone, Debug)]
enum Verb {
    Create(Body),
    /// Edits what the server holds, or else the kind's base object, and sends it whole.
    Put {
        from_stored: bool,
        write: Write,
    },
    Patch(&'static str, Write),
    Delete {
        version: Version,
        wrong_uid: bool,
    },
    Get,
    List {
        labels: &'static str,
        fields: &'static str,
        limit: usize,
    },
}

#[derive(Clone, Debug)]
struct Write {
    /// What follows the object's path.
    suffix: &'static str,
    version: Version,
    body: Body,
}

#[derive(Clone, Copy, Debug)]
enum Version {
    Unstated,
    Current,
    Stale,
}

#[derive(Clone)]
struct Body(Value);

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.0)
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} {}: {:?}", self.kind, self.name, self.verb)
    }
}

pub fn requests() -> impl Strategy<Value = Vec<Request>> {
    let request = prop_oneof![
        8 => request(Kind::Service),
        2 => request(Kind::Node),
        1 => request(Kind::ConfigMap),
        1 => request(Kind::Lease),
        2 => request(Kind::Widget),
    ];
    prop::collection::vec(request, 0..160)
}

fn request(kind: Kind) -> impl Strategy<Value = Request> {
    let version = || {
        select(&[Version::Unstated, Version::Unstated, Version::Current, Version::Current, Version::Stale])
    };
    let write = |suffixes: &'static [&'static str], body: BoxedStrategy<Value>| {
        (select(suffixes), version(), body).prop_map(|(suffix, version, body)| Write {
            suffix,
            version,
            body: Body(body),
        })
    };
    let edit = |own: Vec<Value>| {
        let one = prop_oneof![6 => select(own), 2 => select(edits::metadata_edits())];
        prop::collection::vec(one, 1..3).prop_map(combine).boxed()
    };
    let either_part = &["", "/status"];
    let any_write = prop_oneof![
        8 => write(&["", "", "", "", "", "", "", "?dryRun=All"], edit(kind.edits())),
        3 => write(&["/status"], edit(kind.status_edits())),
        1 => write(either_part, edit([kind.edits(), kind.status_edits()].concat())),
    ]
    .boxed();

    let list = (select(edits::LABEL_SELECTORS), select(kind.field_selectors()), 0..3usize);
    let verb = prop_oneof![
        2 => Just(Verb::Create(Body(json!({"metadata": {"finalizers": ["example.com/one"]}})))),
        7 => edit([kind.edits(), kind.edits(), kind.status_edits()].concat()).prop_map(|edit| Verb::Create(Body(edit))),
        6 => (prop::bool::weighted(0.7), any_write.clone())
            .prop_map(|(from_stored, write)| Verb::Put { from_stored, write }),
        14 => (select(&[MERGE, MERGE, STRATEGIC]), any_write).prop_map(|(patch, write)| Verb::Patch(patch, write)),
        2 => write(either_part, select(kind.strategic_directives()).boxed()).prop_map(|w| Verb::Patch(STRATEGIC, w)),
        2 => write(either_part, select(edits::json_patches()).boxed()).prop_map(|w| Verb::Patch(JSON_PATCH, w)),
        2 => (version(), prop::bool::weighted(0.1)).prop_map(|(version, wrong_uid)| Verb::Delete { version, wrong_uid }),
        1 => Just(Verb::Get),
        2 => list.prop_map(|(labels, fields, limit)| Verb::List { labels, fields, limit }),
    ];
    (select(&["a", "a", "a", "b", "b", "c"]), verb).prop_map(move |(name, verb)| Request { kind, name, verb })
}

/// One patch that does what several do. Unlike applying one to another, it keeps their nulls.
pub fn combine(edits: Vec<Value>) -> Value {
    fn overlay(lower: Value, upper: Value) -> Value {
        let (Value::Object(mut lower), Value::Object(fields)) = (lower, &upper) else { return upper };
        for (key, value) in fields {
            let below = lower.remove(key).unwrap_or_default();
            lower.insert(key.clone(), overlay(below, value.clone()));
        }
        lower.into()
    }
    edits.into_iter().fold(json!({}), overlay)
}

/// Sends the requests, then reads back what watches saw of them, and leaves nothing behind.
pub async fn run(server: &Server, namespace: &str, requests: &[Request]) -> Transcript {
    let created = server
        .send(Method::POST, "/api/v1/namespaces", JSON, &json!({"metadata": {"name": namespace}}))
        .await;
    let start = created.body["metadata"]["resourceVersion"].as_str().expect("a new namespace").to_owned();
    let mut session = Session { server, namespace, start, transcript: Transcript::default() };
    for kind in Kind::ALL {
        session.send(&Request { kind, name: "a", verb: Verb::Create(Body(json!({}))) }).await;
    }
    for request in requests {
        session.send(request).await;
    }
    for kind in Kind::ALL {
        session.replay_watches(kind).await;
        session.clear(kind).await;
    }
    session.transcript
}

struct Session<'a> {
    server: &'a Server,
    namespace: &'a str,
    /// A resource version from before every object.
    start: String,
    transcript: Transcript,
}

impl Session<'_> {
    async fn send(&mut self, request: &Request) {
        let Request { kind, name, verb } = request;
        let collection = kind.collection(self.namespace);
        let path = format!("{collection}/{name}");
        if *kind == Kind::Service && self.hits_real_bug(&path, verb).await {
            return;
        }
        let (method, path, media_type, body) = match verb {
            Verb::Get => (Method::GET, path, JSON, Value::Null),
            Verb::List { labels, fields, limit } => return self.list(request, labels, fields, *limit).await,
            Verb::Create(edit) => (Method::POST, collection, JSON, edited(kind.base(name), edit)),
            Verb::Put { from_stored, write } => {
                let stored = self.server.get(&path).await;

                let object = if *from_stored && stored.code == 200 { stored.body } else { kind.base(name) };
                let mut object = edited(object, &write.body);
                object["metadata"]["resourceVersion"] = self.version(&path, write.version).await;
                (Method::PUT, path + write.suffix, JSON, object)
            }
            Verb::Patch(media_type, write) => {
                let (mut patch, version) = (write.body.0.clone(), self.version(&path, write.version).await);
                if *media_type != JSON_PATCH && !version.is_null() {
                    patch["metadata"]["resourceVersion"] = version;
                }
                (Method::PATCH, path + write.suffix, *media_type, patch)
            }
            Verb::Delete { version, wrong_uid } => {
                let (version, uid) = (self.version(&path, *version).await, wrong_uid.then_some("another"));
                (
                    Method::DELETE,
                    path,
                    JSON,
                    json!({"preconditions": {"resourceVersion": version, "uid": uid}}),
                )
            }
        };
        let reply = self.server.send(method, &path, media_type, &body).await;
        self.transcript.reply(request, &reply);
        if reply.code == 201 && !path.contains("dryRun") {
            self.untrack(request).await;
        }
    }

    /// Switches off `managedFields` for a new object. The fake has none, and on the real server a change to
    /// them alone makes a new resource version. The annotation makes this a change on both.
    async fn untrack(&mut self, request: &Request) {
        let path = format!("{}/{}", request.kind.collection(self.namespace), request.name);
        let patch = json!({"metadata": {"managedFields": [{}], "annotations": {"untracked": "true"}}});
        let reply = self.server.send(Method::PATCH, &path, MERGE, &patch).await;
        self.transcript.reply(format!("after {request}"), &reply);
    }

    /// The writes that the real server gets wrong, as `docs/kubernetes-fake.md` lists them: a node port out of
    /// range in a dry run, the status of a missing Service, and going headless with an address and two stacks.
    async fn hits_real_bug(&self, path: &str, verb: &Verb) -> bool {
        match verb {
            Verb::Put { write, .. } | Verb::Patch(_, write)
                if write.suffix.contains("dryRun")
                    && write.body.0.to_string().contains(r#""nodePort":80"#) =>
            {
                true
            }
            Verb::Put { write, .. } if write.suffix == "/status" => self.server.get(path).await.code == 404,
            Verb::Put { write, .. } | Verb::Patch(_, write)
                if write.body.0["spec"]["clusterIP"] == "None" =>
            {
                let stored = self.server.get(path).await.body["spec"].take();
                let policy = write.body.0["spec"].get("ipFamilyPolicy").unwrap_or(&stored["ipFamilyPolicy"]);
                stored["clusterIP"].as_str().is_some_and(|ip| ip != "None") && policy != "SingleStack"
            }
            _ => false,
        }
    }

    async fn version(&self, path: &str, version: Version) -> Value {
        match version {
            Version::Unstated => Value::Null,
            Version::Current => self.server.get(path).await.body["metadata"]["resourceVersion"].clone(),
            Version::Stale => self.start.as_str().into(),
        }
    }

    async fn list(&mut self, request: &Request, labels: &str, fields: &str, limit: usize) {
        let mut token = String::new();
        loop {
            let query = form_urlencoded::Serializer::new(String::new())
                .extend_pairs([("labelSelector", labels), ("fieldSelector", fields), ("continue", &token)])
                .finish();
            let collection = request.kind.collection(self.namespace);
            let page = self.server.get(&format!("{collection}?limit={limit}&{query}")).await;
            self.transcript.reply(request, &page);
            token = page.body["metadata"]["continue"].as_str().unwrap_or_default().into();
            if token.is_empty() {
                return;
            }
        }
    }

    async fn replay_watches(&mut self, kind: Kind) {
        let edit = Body(json!({"metadata": {"labels": {"tier": "web"}}}));
        self.send(&Request { kind, name: LAST, verb: Verb::Create(edit) }).await;
        for selector in ["", "tier%3Dweb"] {
            let collection = kind.collection(self.namespace);
            let path =
                format!("{collection}?watch=true&resourceVersion={}&labelSelector={selector}", self.start);
            let events = self.server.watch(&path, |event| event["object"]["metadata"]["name"] == LAST).await;
            self.transcript.events(&format!("the watch on {kind:?} with selector {selector:?}"), &events);
        }
    }

    /// Nodes, node ports and cluster IPs are shared by all namespaces.
    async fn clear(&mut self, kind: Kind) {
        let collection = kind.collection(self.namespace);
        for item in self.server.get(&collection).await.body["items"].as_array().expect("a list") {
            let path = format!("{collection}/{}", item["metadata"]["name"].as_str().expect("a name"));
            if kind == Kind::Node {
                // A Node that was created with a repeated address refuses every other update.
                let patch = json!({"status": {"addresses": null}});
                self.server.send(Method::PATCH, &format!("{path}/status"), MERGE, &patch).await;
            }
            self.server.send(Method::PATCH, &path, MERGE, &json!({"metadata": {"finalizers": null}})).await;
            self.server.send(Method::DELETE, &path, JSON, &Value::Null).await;
        }
        self.transcript.reply(format!("{kind:?} after clearing"), &self.server.get(&collection).await);
    }
}

fn edited(mut object: Value, edit: &Body) -> Value {
    json_patch::merge(&mut object, &edit.0);
    object
}
