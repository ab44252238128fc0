//! Our model of MetalLB's controller against the real one: the same objects must end with the same addresses.
//!
//! `LBSIM_METALLB` is the path of the real controller, 0.16 or later. `LBSIM_METALLB_SEED` chooses other edits.

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::Method;
use lbsim_fakecloud::providers::equinix::{Announcer, Setup, Speakers, StatusWrite};
use lbsim_fakecloud::real::control_plane::{ControlPlane, Options};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::api_server::{DEFINITIONS, JSON, MERGE, Server};

const NAMESPACE: &str = "metallb-system";
const POOLS: &str = "/apis/metallb.io/v1beta1/namespaces/metallb-system/ipaddresspools";
const SERVICES: &str = "/api/v1/namespaces/default/services";
const GENERATED_EDITS: usize = 300;
/// The real controller has reacted to a write within this time, if it does.
const REACTION: Duration = Duration::from_millis(300);
const PATIENCE: Duration = Duration::from_secs(15);

type Write = (Method, String, Value);

struct RealController(Child);

impl Drop for RealController {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// What the controller watches, with no schema.
async fn install(server: &Server) {
    for (kind, plural) in [
        ("IPAddressPool", "ipaddresspools"),
        ("Community", "communities"),
        ("BGPPeer", "bgppeers"),
        ("BGPAdvertisement", "bgpadvertisements"),
        ("L2Advertisement", "l2advertisements"),
        ("BFDProfile", "bfdprofiles"),
        ("ServiceBGPStatus", "servicebgpstatuses"),
        ("ServiceL2Status", "servicel2statuses"),
        ("ConfigurationState", "configurationstates"),
    ] {
        let schema =
            json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let version = |name| json!({"name": name, "served": true, "storage": name == "v1beta1", "schema": schema, "subresources": {"status": {}}});
        let definition = json!({"metadata": {"name": format!("{plural}.metallb.io")}, "spec": {
            "group": "metallb.io", "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
            "versions": [version("v1beta1"), version("v1beta2")],
        }});
        assert_eq!(server.send(Method::POST, DEFINITIONS, JSON, &definition).await.code, 201);
        server.wait_for(&format!("/apis/metallb.io/v1beta1/{plural}"), |reply| reply.code == 200).await;
    }
    let namespace = json!({"metadata": {"name": NAMESPACE}});
    assert_eq!(server.send(Method::POST, "/api/v1/namespaces", JSON, &namespace).await.code, 201);
    // It reads its own Pod at the start.
    let pod = json!({"metadata": {"name": "controller"}, "spec": {"containers": [{"name": "main", "image": "none"}]}});
    let pods = format!("/api/v1/namespaces/{NAMESPACE}/pods");
    assert_eq!(server.send(Method::POST, &pods, JSON, &pod).await.code, 201);
}

fn pool(name: &str, addresses: &[&str], assigns: bool) -> Write {
    let spec = json!({"addresses": addresses, "autoAssign": assigns});
    let pool = json!({"apiVersion": "metallb.io/v1beta1", "kind": "IPAddressPool", "metadata": {"name": name}, "spec": spec});
    (Method::POST, POOLS.into(), pool)
}

fn service(name: &str, mut spec: Value) -> Write {
    json_patch::merge(&mut spec, &json!({"type": "LoadBalancer", "ports": [{"port": 80}]}));
    (Method::POST, SERVICES.into(), json!({"metadata": {"name": name}, "spec": spec}))
}

fn spec(name: &str, spec: Value) -> Write {
    (Method::PATCH, format!("{SERVICES}/{name}"), json!({"spec": spec}))
}

fn annotate(name: &str, key: &str, value: Option<&str>) -> Write {
    let annotations = json!({format!("metallb.io/{key}"): value});
    (Method::PATCH, format!("{SERVICES}/{name}"), json!({"metadata": {"annotations": annotations}}))
}

fn publish(name: &str, address: Option<&str>) -> Write {
    let ingress = address.map(|ip| json!([{"ip": ip}]));
    (
        Method::PATCH,
        format!("{SERVICES}/{name}/status"),
        json!({"status": {"loadBalancer": {"ingress": ingress}}}),
    )
}

fn delete(collection: &str, name: &str) -> Write {
    (Method::DELETE, format!("{collection}/{name}"), Value::Null)
}

/// Each way in which another controller meets MetalLB over a status.
fn story() -> Vec<Write> {
    let (one, two) = ("198.51.100.1", "198.51.100.2");
    vec![
        service("a", json!({"loadBalancerIP": one})),
        publish("a", Some(one)),
        pool("one", &["198.51.100.1/32"], false),
        publish("a", None),
        publish("a", Some(two)),
        service("b", json!({"loadBalancerIP": one})),
        publish("b", Some(one)),
        annotate("a", "allow-shared-ip", Some("key")),
        annotate("b", "allow-shared-ip", Some("key")),
        spec("b", json!({"ports": [{"port": 81}]})),
        service("classy", json!({"loadBalancerClass": "example.com/other"})),
        publish("classy", Some("203.0.113.9")),
        delete(SERVICES, "classy"),
        pool("office", &["203.0.113.1/32", "2001:db8::1/128"], false),
        annotate("b", "address-pool", Some("office")),
        spec("b", json!({"loadBalancerIP": null})),
        spec("b", json!({"ipFamilyPolicy": "RequireDualStack"})),
        service("six", json!({"ipFamilies": ["IPv6"], "loadBalancerIP": two})),
        pool("two", &["198.51.100.2/32"], false),
        delete(SERVICES, "six"),
        service("both", json!({"ipFamilyPolicy": "PreferDualStack", "loadBalancerIP": two})),
        publish("both", Some(two)),
        spec("both", json!({"ipFamilyPolicy": "RequireDualStack"})),
        delete(SERVICES, "both"),
        spec("a", json!({"loadBalancerIP": "x"})),
        delete(POOLS, "one"),
    ]
}

/// Any edit of `a`. With one Service changing, no outcome depends on the order in which MetalLB takes them.
fn edits() -> Vec<Write> {
    let addresses = [None, Some("198.51.100.1"), Some("198.51.100.2"), Some("203.0.113.1"), Some("x")];
    let mut all = vec![pool("one", &["198.51.100.1/32"], false), pool("one", &["198.51.100.1/32"], true)];
    all.push(delete(POOLS, "one"));
    all.extend(addresses.map(|ip| spec("a", json!({"loadBalancerIP": ip}))));
    all.extend(addresses[..4].iter().map(|ip| publish("a", *ip)));
    all.extend([None, None, Some("198.51.100.2")].map(|ip| annotate("a", "loadBalancerIPs", ip)));
    all.extend([None, None, Some("one"), Some("office")].map(|name| annotate("a", "address-pool", name)));
    all.extend([None, Some("key")].map(|key| annotate("a", "allow-shared-ip", key)));
    let policies = ["SingleStack", "SingleStack", "PreferDualStack", "RequireDualStack"];
    all.extend(policies.map(|policy| spec("a", json!({"ipFamilyPolicy": policy}))));
    all.extend(["Local", "Cluster"].map(|policy| spec("a", json!({"externalTrafficPolicy": policy}))));
    all
}

/// Each Service's addresses, and the pool that MetalLB says they are from.
async fn assigned(server: &Server) -> BTreeMap<String, String> {
    let list = server.get(SERVICES).await.body;
    let balanced = list["items"].as_array().unwrap().iter().filter(|it| it["spec"]["type"] == "LoadBalancer");
    let line = |service: &Value| {
        let ingress = service["status"]["loadBalancer"]["ingress"].as_array().into_iter().flatten();
        let addresses = BTreeSet::from_iter(ingress.filter_map(|entry| entry["ip"].as_str()));
        let pool = &service["metadata"]["annotations"]["metallb.io/ip-allocated-from-pool"];
        (service["metadata"]["name"].to_string(), format!("{addresses:?} from {pool}"))
    };
    balanced.map(line).collect()
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, and MetalLB's controller at LBSIM_METALLB"]
async fn the_model_assigns_what_metallb_does() {
    let program =
        std::env::var_os("LBSIM_METALLB").expect("LBSIM_METALLB is the path of MetalLB's controller");
    let seed = std::env::var("LBSIM_METALLB_SEED").map_or(1, |text| text.parse().unwrap());
    let announcer = Announcer::MetalLbResources { namespace: NAMESPACE.into() };
    let model = Arc::new(Mutex::new(Speakers::new(announcer, Setup::default())));
    let fed = model.clone();
    let fake =
        Server::observed("1.34", Some(Arc::new(move |change| _ = fed.lock().unwrap().observe(&change))));
    let plane = ControlPlane::start(Options::default()).await.unwrap_or_else(|error| panic!("{error}"));
    let (fake, real) = (fake.await, Server::real(&plane).await);
    install(&fake).await;
    install(&real).await;
    let mut command = Command::new(program);
    command.env_clear().env("KUBECONFIG", plane.kubeconfig_path()).stdout(Stdio::null());
    command.args(["-namespace", NAMESPACE, "-webhook-mode=disabled", "-port=0", "-health-probe-port=0"]);
    let mut running =
        RealController(command.args(["-pod-name=controller", "-log-level=none"]).spawn().unwrap());

    let (edits, mut random) = (edits(), ChaCha8Rng::seed_from_u64(seed));
    let generated = (0..GENERATED_EDITS).map(|_| edits.choose(&mut random).unwrap().clone());
    let mut states = BTreeSet::new();
    for (method, path, body) in story().into_iter().chain(generated) {
        let media_type = if method == Method::PATCH { MERGE } else { JSON };
        let code = real.send(method.clone(), &path, media_type, &body).await.code;
        assert_eq!(fake.send(method.clone(), &path, media_type, &body).await.code, code, "{path} {body}");
        let next_write = || model.lock().unwrap().take_write();
        while let Some(StatusWrite { name, patch, .. }) = next_write() {
            fake.send(Method::PATCH, &format!("{SERVICES}/{name}/status"), MERGE, &patch).await;
        }
        let (modelled, deadline) = (assigned(&fake).await, Instant::now() + PATIENCE);
        println!("{method} {path} {body} -> {code}: {modelled:?}");
        loop {
            sleep(REACTION).await;
            let found = assigned(&real).await;
            if found == modelled {
                break;
            }
            assert_eq!(running.0.try_wait().unwrap(), None, "MetalLB has exited");
            assert!(Instant::now() < deadline, "MetalLB has {found:?}, and the model {modelled:?}");
        }
        states.insert(modelled);
    }
    assert!(states.len() > 10, "the edits hardly changed the addresses");
}
