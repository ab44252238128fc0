//! Server-side apply: two managers, and someone who patches, take turns on one object.

use http::Method;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::canonical::Transcript;
use super::sequence::combine;
use crate::api_server::{APPLY, JSON, MERGE, Server};

const SERVICES: &str = "/api/v1/namespaces/default/services";
const ENDPOINTS: &str = "/api/v1/namespaces/default/endpoints";
const SLICES: &str = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices";
const WRITES_PER_CASE: usize = 25;

pub struct Case {
    collection: &'static str,
    writes: Vec<Write>,
}

enum Write {
    Create(Value),
    /// With what follows the object's path.
    Apply(&'static str, Value),
    Merge(Value),
    Delete,
}

/// A case of bad requests, then generated ones.
pub fn cases(seed: u64, count: u32) -> Vec<Case> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let collections = [SERVICES, SERVICES, SERVICES, ENDPOINTS, SLICES].into_iter().cycle();
    let generated = collections.take(count as usize).map(|collection| Case {
        collection,
        writes: (0..WRITES_PER_CASE).map(|_| write(collection, &mut random)).collect(),
    });
    [bad_requests()].into_iter().chain(generated).collect()
}

fn bad_requests() -> Case {
    let with = |edit| combine(vec![base(SERVICES), edit]);
    let apply = |edit| Write::Apply("?fieldManager=a", with(edit));
    let writes = vec![
        Write::Apply("", with(json!({}))),
        apply(json!({"kind": null})),
        apply(json!({"apiVersion": "v2"})),
        apply(json!({"metadata": {"name": "another"}})),
        apply(json!({"metadata": {"uid": "1"}})),
        apply(json!({"metadata": {"managedFields": [{"manager": "a"}]}})),
        apply(json!({"spec": {"colour": "red"}})),
        apply(json!({"spec": {"ports": "many"}})),
        apply(json!({"spec": {"ports": [{"port": 80}, {"port": 80, "protocol": "TCP"}]}})),
        apply(json!({"spec": {"ports": [{"port": 0}]}})),
        apply(json!({"metadata": {"creationTimestamp": null}})),
        apply(json!({"metadata": {"resourceVersion": "1"}})),
        apply(json!({"metadata": {"uid": "1"}})),
    ];
    Case { collection: SERVICES, writes }
}

fn write(collection: &str, random: &mut ChaCha8Rng) -> Write {
    const SUFFIXES: [&str; 6] = [
        "?fieldManager=a",
        "?fieldManager=a",
        "?fieldManager=a&force=true",
        "?fieldManager=b",
        "?fieldManager=b&force=true",
        "?fieldManager=b&force=true&dryRun=All",
    ];
    let choices = edits(collection);
    let edit = combine((0..3).filter_map(|_| choices.choose(random)).cloned().collect());
    let whole = combine(vec![base(collection), edit.clone()]);
    match random.random_range(0..20) {
        0 => Write::Delete,
        1 | 2 => Write::Create(whole),
        3..=5 => Write::Merge(edit),
        6 => Write::Merge(json!({"metadata": {"labels": null, "finalizers": null}})),
        7 | 8 if collection == SERVICES => {
            let ingress = json!([{"ip": format!("192.0.2.{}", random.random_range(1..3))}]);
            let status = json!({"apiVersion": "v1", "kind": "Service", "status": {"loadBalancer": {"ingress": ingress}}});
            let suffixes = ["/status?fieldManager=a", "/status?fieldManager=b"];
            Write::Apply(suffixes[random.random_range(0..2)], status)
        }
        _ => Write::Apply(SUFFIXES[random.random_range(0..SUFFIXES.len())], whole),
    }
}

fn base(collection: &str) -> Value {
    match collection {
        SERVICES => json!({"apiVersion": "v1", "kind": "Service",
                           "spec": {"type": "LoadBalancer", "ports": [{"name": "https", "port": 443}]}}),
        ENDPOINTS => json!({"apiVersion": "v1", "kind": "Endpoints"}),
        _ => json!({"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4"}),
    }
}

fn edits(collection: &str) -> Vec<Value> {
    let port = |name, port, protocol, target| json!({"name": name, "port": port, "protocol": protocol, "targetPort": target});
    let subset = |ip| json!({"addresses": [{"ip": ip}], "ports": [{"name": "https", "port": 6443, "protocol": "TCP"}]});
    let own = match collection {
        SERVICES => vec![
            json!({"spec": {"ports": [port("https", 443, "TCP", 6443)]}}),
            json!({"spec": {"ports": [port("https", 6443, "TCP", 6443)]}}),
            json!({"spec": {"ports": [port("dns", 53, "UDP", 53), port("https", 443, "TCP", 8443)]}}),
            json!({"spec": {"ports": [port("https", 443, "TCP", 8443), port("quic", 443, "UDP", 8443)]}}),
            json!({"spec": {"loadBalancerIP": "192.0.2.1"}}),
            json!({"spec": {"loadBalancerIP": "192.0.2.2"}}),
            json!({"spec": {"selector": {"app": "a"}}}),
            json!({"spec": {"selector": {"tier": "b"}}}),
            json!({"spec": {"externalTrafficPolicy": "Local"}}),
            json!({"spec": {"loadBalancerSourceRanges": ["192.0.2.0/24"]}}),
        ],
        ENDPOINTS => vec![
            json!({"subsets": [subset("192.0.2.1")]}),
            json!({"subsets": [subset("192.0.2.2")]}),
            json!({"subsets": [{"addresses": [{"ip": "192.0.2.1"}], "ports": [{"port": 80}]}]}),
        ],
        _ => vec![
            json!({"endpoints": [{"addresses": ["192.0.2.1"]}]}),
            json!({"endpoints": [{"addresses": ["192.0.2.2"], "conditions": {"ready": true}}]}),
            json!({"ports": [{"name": "https", "port": 6443, "protocol": "TCP"}]}),
            json!({"ports": [{"port": 80}]}),
        ],
    };
    let metadata = [
        json!({"labels": {"one": "1"}}),
        json!({"labels": {"one": "2", "two": "2"}}),
        json!({"annotations": {"example.com/note": "a"}}),
        json!({"finalizers": ["example.com/one"]}),
        json!({"finalizers": ["example.com/two", "example.com/one"]}),
    ];
    own.into_iter().chain(metadata.map(|metadata| json!({"metadata": metadata}))).collect()
}

pub async fn run(server: &Server, name: &str, case: &Case) -> Transcript {
    let (mut transcript, path) = (Transcript::default(), format!("{}/{name}", case.collection));
    let named = |body: &Value| combine(vec![json!({"metadata": {"name": name}}), body.clone()]);
    let mut story = String::new();
    for write in &case.writes {
        let (method, path, media_type, body) = match write {
            // The real server takes this for a create, as it does a PUT.
            Write::Apply(suffix, _)
                if suffix.starts_with("/status") && server.get(&path).await.code == 404 =>
            {
                continue;
            }
            Write::Create(body) => (Method::POST, case.collection.to_owned(), JSON, named(body)),
            Write::Apply(suffix, body) => (Method::PATCH, format!("{path}{suffix}"), APPLY, named(body)),
            Write::Merge(body) => (Method::PATCH, path.clone(), MERGE, body.clone()),
            Write::Delete => (Method::DELETE, path.clone(), JSON, Value::Null),
        };
        let mut reply = server.send(method.clone(), &path, media_type, &body).await;
        // On the real server, a change of owners alone makes a new version.
        reply
            .body
            .pointer_mut("/metadata")
            .and_then(Value::as_object_mut)
            .map(|it| it.remove("resourceVersion"));
        story += &format!("\n{method} {path} {body}");
        transcript.reply(&story, &reply);
    }
    transcript
}
