//! Fixed requests for what the generated ones leave out: other kinds, discovery, watch options, and the
//! work of kube-controller-manager.

use http::Method;
use serde_json::{Value, json};

use super::canonical::Transcript;
use crate::api_server::{DEFINITIONS, JSON, MERGE, Reply, Server};

const CORE: &str = "/api/v1/namespaces/script";
const MAPS: &str = "/api/v1/namespaces/script/configmaps";

pub async fn run(server: &Server) -> Transcript {
    let mut script = Script { server, transcript: Transcript::default() };
    script.post("/api/v1/namespaces", json!({"metadata": {"name": "script"}})).await;
    script.initial_objects().await;
    script.discovery().await;
    script.misdirected_requests().await;
    script.other_kinds().await;
    script.pages_and_watches().await;
    script.custom_versions().await;
    script.owners().await;
    script.namespace_deletion().await;
    script.transcript
}

struct Script<'a> {
    server: &'a Server,
    transcript: Transcript,
}

impl Script<'_> {
    async fn send(&mut self, method: Method, path: &str, media_type: &str, body: Value) -> Value {
        let reply = self.server.send(method.clone(), path, media_type, &body).await;
        // Paths and bodies can hold a server's own tokens and UIDs.
        let what =
            format!("{method} {} {}", path.split('=').next().unwrap_or(path), body["metadata"]["name"]);
        self.transcript.reply(what, &reply);
        reply.body
    }

    async fn get(&mut self, path: &str) -> Value {
        self.send(Method::GET, path, JSON, Value::Null).await
    }

    async fn post(&mut self, path: &str, body: Value) -> Value {
        self.send(Method::POST, path, JSON, body).await
    }

    async fn delete(&mut self, path: &str) {
        self.send(Method::DELETE, path, JSON, Value::Null).await;
    }

    async fn release(&mut self, path: &str) {
        self.send(Method::PATCH, path, MERGE, json!({"metadata": {"finalizers": null}})).await;
    }

    async fn eventually(&mut self, path: &str, wanted: impl Fn(&Reply) -> bool) {
        let reply = self.server.wait_for(path, wanted).await;
        self.transcript.reply(format!("eventually {path}"), &reply);
    }

    async fn gone(&mut self, path: &str) {
        self.eventually(path, |reply| reply.code == 404).await;
    }

    async fn initial_objects(&mut self) {
        self.get("/api/v1/namespaces").await;
        // The real server's port is whichever was free.
        for (path, port) in [
            ("/api/v1/namespaces/default/services/kubernetes", "/spec/ports/0/targetPort"),
            ("/api/v1/namespaces/default/endpoints/kubernetes", "/subsets/0/ports/0/port"),
            ("/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes", "/ports/0/port"),
        ] {
            let mut reply = self.server.get(path).await;
            reply.body.pointer_mut(port).map(Value::take);
            self.transcript.reply(path, &reply);
        }
    }

    async fn discovery(&mut self) {
        for kind in lbsim_fakecloud::kubernetes::builtin_kinds() {
            let root = if kind.group.is_empty() { "/api".into() } else { format!("/apis/{}", kind.group) };
            let resources =
                self.server.get(&format!("{root}/{}", kind.version)).await.body["resources"].take();
            for name in [kind.plural.to_owned(), format!("{}/status", kind.plural)] {
                let found =
                    resources.as_array().into_iter().flatten().find(|resource| resource["name"] == name);
                let fields = ["kind", "namespaced", "singularName", "shortNames", "verbs"];
                self.transcript.note(name, json!(found.map(|resource| fields.map(|field| &resource[field]))));
            }
        }
        self.get("/apis/example.com").await;
        let version = self.server.get("/version").await.body;
        self.transcript.note("version", json!([version["major"], version["minor"]]));
    }

    async fn misdirected_requests(&mut self) {
        let named = |name: &str| json!({"metadata": {"name": name}});
        self.post("/api/v1/namespaces/absent/configmaps", named("a")).await;
        self.post("/api/v1/configmaps", named("a")).await;
        self.post(MAPS, json!({})).await;
        self.post(MAPS, named("UPPER")).await;
        self.post(MAPS, json!([])).await;
        let terminating = json!({"metadata": {"name": "early", "deletionTimestamp": "2030-01-01T00:00:00Z"}});
        self.post(MAPS, terminating.clone()).await;
        self.send(Method::PATCH, &format!("{MAPS}/early"), MERGE, terminating).await;
        self.post(MAPS, json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}})).await;
        self.post(MAPS, json!({"metadata": {"name": "a", "resourceVersion": "1"}})).await;
        self.send(Method::POST, MAPS, "text/plain", named("a")).await;
        self.get("/api/v1/unknowns").await;
        self.get(&format!("{MAPS}?limit=many")).await;
        self.get(&format!("{MAPS}?continue=junk")).await;
        self.delete("/api/v1/namespaces/default").await;

        let generated = json!({"metadata": {"generateName": "gen-"}});
        let reply = self.server.send(Method::POST, &format!("{MAPS}?dryRun=All"), JSON, &generated).await;
        let suffix = reply.body["metadata"]["name"].as_str().and_then(|name| name.strip_prefix("gen-"));
        self.transcript.note("generated name", json!([reply.code, suffix.map(str::len)]));
    }

    async fn other_kinds(&mut self) {
        let subsets = |ip| json!({"subsets": [{"addresses": [{"ip": ip}], "ports": [{"port": 80}]}]});
        let slice =
            |ip| json!({"addressType": "IPv4", "endpoints": [{"addresses": [ip]}], "ports": [{"port": 80}]});
        let event = |namespace| json!({"involvedObject": {"kind": "Service", "name": "a", "namespace": namespace}, "reason": "Why", "count": 1});
        let slices = "/apis/discovery.k8s.io/v1/namespaces/script/endpointslices";
        let objects = [
            (format!("{CORE}/endpoints"), vec![subsets("192.0.2.1"), subsets("127.0.0.1"), json!({})]),
            (slices.into(), vec![slice("192.0.2.1"), slice("127.0.0.1"), json!({"addressType": "IPv4"})]),
            (format!("{CORE}/events"), vec![event("script"), event("other"), event("")]),
            (
                format!("{CORE}/secrets"),
                vec![json!({"stringData": {"token": "text"}, "data": {"a": "AAEC"}})],
            ),
            (format!("{CORE}/serviceaccounts"), vec![json!({})]),
        ];
        for (collection, bodies) in objects {
            for (i, mut body) in bodies.into_iter().enumerate() {
                body["metadata"] = json!({"name": format!("object-{i}")});
                self.post(&collection, body).await;
            }
            self.get(&format!("{collection}?fieldSelector=metadata.name%3Dobject-0")).await;
            self.delete(&format!("{collection}/object-0")).await;
        }
    }

    async fn pages_and_watches(&mut self) {
        for name in ["a", "b", "c"] {
            self.post(MAPS, json!({"metadata": {"name": name}})).await;
        }
        let first = self.get(&format!("{MAPS}?limit=1")).await;
        self.delete(&format!("{MAPS}/b")).await;
        self.post(MAPS, json!({"metadata": {"name": "d"}})).await;
        self.get(&format!("{MAPS}?continue={}", first["metadata"]["continue"].as_str().unwrap_or_default()))
            .await;

        let streamed = "sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true";
        for options in ["timeoutSeconds=1", streamed] {
            let path = format!("{MAPS}?watch=true&{options}");
            let mut events = self.server.watch(&path, |event| event["type"] == "BOOKMARK").await;
            if let Some(bookmark) = events.pop_if(|event| event["type"] == "BOOKMARK") {
                self.transcript.note("bookmark", bookmark["object"]["metadata"]["annotations"].clone());
            }
            self.transcript.events(&path, &events);
        }
        self.delete(MAPS).await;
        self.get(MAPS).await;
    }

    async fn custom_versions(&mut self) {
        let [old, new] =
            ["v1beta1", "v1"].map(|version| format!("/apis/example.com/{version}/namespaces/script/widgets"));
        let widget = |version: &str, name: &str| {
            let spec = json!({"size": 1, "legacy": "x", "code": "abc"});
            json!({"apiVersion": format!("example.com/{version}"), "kind": "Widget", "metadata": {"name": name}, "spec": spec})
        };
        self.post(&old, widget("v1beta1", "old")).await;
        self.post(&new, widget("v1", "new")).await;
        self.post(&new, widget("v1beta1", "mixed")).await;
        let beyond_status =
            json!({"metadata": {"labels": {"a": "b"}}, "spec": {"size": 2}, "status": {"count": 1}});
        self.send(Method::PATCH, &format!("{new}/new/status"), MERGE, beyond_status).await;
        self.get(&old).await;
        self.get(&new).await;
        self.server
            .send(Method::DELETE, &format!("{DEFINITIONS}/widgets.example.com"), JSON, &Value::Null)
            .await;
        self.gone(&format!("{DEFINITIONS}/widgets.example.com")).await;
        self.server.wait_for(&new, |reply| reply.code == 404).await;
    }

    async fn owned(&mut self, name: &str, owners: &[&Value], finalizers: &[&str]) -> Value {
        let reference = |owner: &&Value| {
            let Value::Object(metadata) = &owner["metadata"] else { return Value::Null };
            json!({"apiVersion": "v1", "kind": "ConfigMap", "name": metadata["name"], "uid": metadata["uid"], "blockOwnerDeletion": true})
        };
        let owners: Vec<_> = owners.iter().map(reference).collect();
        self.post(
            MAPS,
            json!({"metadata": {"name": name, "ownerReferences": owners, "finalizers": finalizers}}),
        )
        .await
    }

    async fn owners(&mut self) {
        let owners_left = |count: usize| {
            move |reply: &Reply| {
                reply.body["metadata"]["ownerReferences"].as_array().map_or(0, Vec::len) == count
            }
        };
        let (one, two) = (self.owned("one", &[], &[]).await, self.owned("two", &[], &[]).await);
        let child = self.owned("child", &[&one], &[]).await;
        self.owned("grandchild", &[&child], &[]).await;
        self.owned("shared", &[&one, &two], &[]).await;
        self.delete(&format!("{MAPS}/one")).await;
        self.gone(&format!("{MAPS}/grandchild")).await;
        self.eventually(&format!("{MAPS}/shared"), owners_left(1)).await;

        self.delete(&format!("{MAPS}/two?propagationPolicy=Orphan")).await;
        self.gone(&format!("{MAPS}/two")).await;
        self.eventually(&format!("{MAPS}/shared"), owners_left(0)).await;

        let parent = self.owned("parent", &[], &[]).await;
        self.owned("blocker", &[&parent], &["example.com/hold"]).await;
        self.delete(&format!("{MAPS}/parent?propagationPolicy=Foreground")).await;
        self.eventually(&format!("{MAPS}/blocker"), is_terminating).await;
        self.get(&format!("{MAPS}/parent")).await;
        self.release(&format!("{MAPS}/blocker")).await;
        self.gone(&format!("{MAPS}/parent")).await;
    }

    async fn namespace_deletion(&mut self) {
        self.owned("held", &[], &["example.com/hold"]).await;
        self.delete(CORE).await;
        self.eventually(&format!("{MAPS}/held"), is_terminating).await;
        self.gone(&format!("{MAPS}/shared")).await;
        self.post(MAPS, json!({"metadata": {"name": "late"}})).await;
        self.release(&format!("{MAPS}/held")).await;
        self.gone(CORE).await;
    }
}

fn is_terminating(reply: &Reply) -> bool {
    reply.body["metadata"]["deletionTimestamp"].is_string()
}
