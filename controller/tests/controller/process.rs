//! The binary, with every address on loopback.

use std::process::{Output, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};
use wiremock::matchers::{any, body_partial_json, path_regex};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::loopback::{Identity, Server, free_address, reply};
use crate::transport::get;

const SECRET: &str = "hunter2-hunter2";
const PATIENCE: Duration = Duration::from_secs(60);

struct Launch {
    dir: TempDir,
    command: Command,
}

struct Running {
    _dir: TempDir,
    child: Child,
}

struct Ended {
    status: Option<i32>,
    stdout: String,
    log: String,
}

impl Launch {
    /// A cloudscale controller whose API server is at `server`.
    fn new(server: &str) -> Self {
        Self::of(&["cloudscale", "--bind-address=127.0.0.1", "--secure-port=0"], server)
    }

    fn of(program: &[&str], server: &str) -> Self {
        let dir = TempDir::new().expect("a directory");
        let mut command = Command::new(env!("CARGO_BIN_EXE_lbsim-controller"));
        command
            .args(program)
            .arg("--kubeconfig=config")
            .current_dir(dir.path())
            .env_clear()
            .env("CLOUDSCALE_API_URL", format!("http://{}", free_address()))
            .env("CLOUDSCALE_ACCESS_TOKEN", SECRET)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        Self { dir, command }
            .kubeconfig(&kubeconfig(json!({"server": server}), json!({"token": "kube-token"})))
    }

    fn without_cluster() -> Self {
        Self::new(&format!("http://{}", free_address()))
    }

    fn kubeconfig(self, text: &str) -> Self {
        std::fs::write(self.dir.path().join("config"), text).expect("a file");
        self
    }

    fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    fn start(mut self, args: &str) -> Running {
        Running {
            child: self.command.args(args.split_whitespace()).spawn().expect("the binary"),
            _dir: self.dir,
        }
    }
}

impl Running {
    fn signal(&self, signal: Signal) {
        let pid = self.child.id().and_then(|id| Pid::from_raw(id as i32)).expect("a running child");
        kill_process(pid, signal).expect("our own child");
    }

    async fn stop(self, signal: Signal) -> Ended {
        self.signal(signal);
        self.end().await
    }

    async fn end(self) -> Ended {
        let output = timeout(PATIENCE, self.child.wait_with_output()).await.expect("an exit in time");
        let Output { status, stdout, stderr } = output.expect("its output");
        let text = |bytes| String::from_utf8(bytes).expect("UTF-8");
        let ended = Ended { status: status.code(), stdout: text(stdout), log: text(stderr) };
        assert!(!ended.log.contains("hunter2"), "a secret is in the log:\n{}", ended.log);
        ended
    }
}

impl Ended {
    #[track_caller]
    fn assert(&self, status: i32, logged: &str) {
        assert!(self.status == Some(status) && self.log.contains(logged), "{:?}:\n{}", self.status, self.log);
    }
}

fn kubeconfig(cluster: Value, user: Value) -> String {
    let config = json!({
        "current-context": "x",
        "contexts": [{"name": "x", "context": {"cluster": "x", "user": "x"}}],
        "clusters": [{"name": "x", "cluster": cluster}],
        "users": [{"name": "x", "user": user}],
    });
    config.to_string()
}

async fn eventually<T>(attempt: impl AsyncFn() -> Option<T>) -> T {
    let attempts = async {
        loop {
            match attempt().await {
                Some(value) => return value,
                None => sleep(Duration::from_millis(20)).await,
            }
        }
    };
    timeout(PATIENCE, attempts).await.expect("success in time")
}

#[tokio::test]
async fn help_and_version_need_no_cluster() {
    let help = Launch::without_cluster().start("--help").end().await;
    help.assert(0, "");
    assert!(
        ["--resync-period=DURATION", "--allow-untagged-cloud"].iter().all(|flag| help.stdout.contains(flag))
    );
    let version = Launch::without_cluster().start("--version").end().await;
    assert_eq!(version.stdout, format!("lbsim-controller {}\n", env!("CARGO_PKG_VERSION")));
}

#[tokio::test]
async fn bad_arguments_exit_2_and_name_the_cause() {
    for (args, cause) in [
        ("--dry-rum", "did you mean --dry-run?"),
        ("--logging-format=xml", "expected text or json"),
        ("--secure-port=70000", "--secure-port"),
        ("--tls-cert-file=x", "go together"),
        ("--secure-port=1 --tls-cert-file=config --tls-private-key-file=config", "no valid PEM certificate"),
        ("--master=https://me:hunter2@127.0.0.1:1", "without a user or password"),
        ("--fallback-master=http://127.0.0.1:1", "must be an https:// URL"),
        ("--kubeconfig=missing", "kubeconfig missing: No such file"),
        ("--kubeconfig=", "pass --kubeconfig"),
    ] {
        Launch::without_cluster().start(args).end().await.assert(2, cause);
    }
}

#[tokio::test]
async fn a_bad_kubeconfig_is_not_quoted() {
    let server = format!("http://{}", free_address());
    let script = "echo hunter2; exit 7";
    let plugin = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/sh", "args": ["-c", script]});
    for (config, cause) in [
        ("users:\n- name: x\n  user: {token: hunter2, [\n".to_owned(), "malformed at line"),
        (
            kubeconfig(json!({"server": server, "proxy-url": "ftp://me:hunter2@127.0.0.1:1"}), json!({})),
            "proxy-url",
        ),
        (kubeconfig(json!({"server": server}), json!({"exec": plugin})), "plugin failed (exit status: 7)"),
    ] {
        Launch::without_cluster().kubeconfig(&config).start("").end().await.assert(2, cause);
    }
}

#[tokio::test]
async fn a_failed_connection_to_the_api_server_says_why() {
    for args in ["", "--leader-elect=false"] {
        let running = Launch::without_cluster().start(args);
        sleep(Duration::from_secs(2)).await;
        let log = running.stop(Signal::TERM).await.log;
        let failures = Vec::from_iter(log.lines().filter(|line| line.contains("(Connect)")));
        assert!(!failures.is_empty() && failures.iter().all(|line| line.contains("refused")), "{log}");
    }
}

#[tokio::test]
async fn the_fallback_is_used_only_if_it_alone_answers_and_is_the_api_server() {
    for (name, usual_answers, is_used) in [
        ("kubernetes.default.svc", false, true),
        ("kubernetes.default.svc", true, false),
        ("127.0.0.1", false, false),
    ] {
        let identity = Identity::new(name);
        let fallback = Server::start(Some(&identity), reply(403, "")).await;
        let usual =
            if usual_answers { Server::start(None, reply(403, "")).await.address } else { free_address() };
        let cluster =
            json!({"server": format!("http://{usual}"), "certificate-authority": identity.path("cert.pem")});
        let launch = Launch::without_cluster().kubeconfig(&kubeconfig(cluster, json!({"token": SECRET})));
        let ended =
            launch.start(&format!("--dry-run --fallback-master=https://{}", fallback.address)).end().await;
        ended.assert(1, "the dry run is incomplete");
        assert_eq!(fallback.requests().len().min(2), if is_used { 2 } else { 0 }, "{name}: {}", ended.log);
    }
}

#[tokio::test]
async fn pre_delete_leaves_the_controller_running_while_a_service_waits_for_it() {
    let metadata = json!({
        "name": "web", "namespace": "shop", "uid": "u", "resourceVersion": "1",
        "deletionTimestamp": "2026-01-01T00:00:00Z", "finalizers": ["service.kubernetes.io/load-balancer-cleanup"],
    });
    let list = json!({"metadata": {"resourceVersion": "1"}, "items": [{"metadata": metadata}]});
    let server = Server::start(None, reply(200, list.to_string())).await;
    let launch = Launch::of(&["pre-delete"], &format!("http://{}", server.address));
    let ended = launch.start("--program=cloudscale --workload=daemonsets/lbsim --timeout=1s").end().await;
    ended.assert(1, "has yet to clean up after Service shop/web");
    assert!(server.requests().iter().all(|request| request.uri().path() == "/api/v1/services"));
}

#[tokio::test]
async fn a_port_in_use_exits_1() {
    let taken = Server::start(None, reply(200, "")).await.address;
    let ended = Launch::without_cluster().start(&format!("--secure-port={}", taken.port())).end().await;
    ended.assert(1, &format!("cannot listen on {taken}"));
}

#[tokio::test]
async fn a_standby_serves_health_and_metrics_past_idle_clients_until_it_is_stopped() {
    let (identity, address) = (Identity::new("127.0.0.1"), free_address());
    let (cert, key) = (identity.path("cert.pem"), identity.path("key.pem"));
    let args =
        format!("--secure-port={} --tls-cert-file={cert} --tls-private-key-file={key}", address.port());
    let running =
        Launch::without_cluster().start(&format!("{args} --authorization-always-allow-paths=/metrics"));
    let fetch = async |path| get(&[("SSL_CERT_FILE", &cert)], &format!("https://{address}{path}")).await;
    eventually(async || fetch("/healthz").await.ok()).await;

    let mut idle = Vec::new();
    for _ in 0..140 {
        idle.push(tokio::net::TcpStream::connect(address).await.unwrap());
    }
    assert_eq!(fetch("/healthz").await.unwrap().body(), "ok");
    assert!(String::from_utf8_lossy(fetch("/metrics").await.unwrap().body()).contains("lbsim_leader 0\n"));
    assert_eq!(fetch("/debug/pprof").await.unwrap().status(), 404);
    running.stop(Signal::TERM).await.assert(0, "SIGTERM");
}

#[tokio::test]
async fn metrics_are_only_for_callers_whom_the_api_server_allows() {
    let cluster = MockServer::start().await;
    let user = |name| json!({"authenticated": true, "user": {"username": name, "groups": ["staff"]}});
    let reads = json!({"verb": "get", "path": "/metrics"});
    for (path, spec, status) in [
        ("/tokenreviews", json!({"token": "hunter2-reader"}), user("reader")),
        ("/tokenreviews", json!({"token": "hunter2-other"}), user("other")),
        ("/tokenreviews", json!({"token": "hunter2-expired"}), json!({"error": "expired"})),
        ("/subjectaccessreviews", json!({"user": "other"}), json!({"allowed": false})),
        (
            "/subjectaccessreviews",
            json!({"user": "reader", "groups": ["staff"], "nonResourceAttributes": reads}),
            json!({"allowed": true}),
        ),
    ] {
        let reply = ResponseTemplate::new(201).set_body_json(json!({"status": status}));
        let review = Mock::given(path_regex(path)).and(body_partial_json(json!({"spec": spec})));
        review.respond_with(reply).mount(&cluster).await;
    }
    let (identity, address) = (Identity::new("127.0.0.1"), free_address());
    let (cert, key) = (identity.path("cert.pem"), identity.path("key.pem"));
    let args =
        format!("--secure-port={} --tls-cert-file={cert} --tls-private-key-file={key}", address.port());
    let running = Launch::new(&cluster.uri()).start(&args);
    let http = lbsim_controller::provider_transport(&[("SSL_CERT_FILE".into(), cert)].into()).unwrap();
    let fetch = async |path, authorization| {
        let request =
            http::Request::get(format!("https://{address}{path}")).header("authorization", authorization);
        tower::ServiceExt::oneshot(http.clone(), request.body(Default::default()).unwrap()).await
    };
    assert_eq!(eventually(async || fetch("/healthz", "").await.ok()).await.status(), 200);
    for (authorization, status) in [
        ("", 401),
        ("Bearer hunter2-expired", 401),
        ("Bearer hunter2-other", 403),
        ("Bearer hunter2-unreviewable", 500),
        ("Bearer hunter2-reader", 200),
    ] {
        let reply = fetch("/metrics", authorization).await.unwrap();
        let has_metrics = String::from_utf8_lossy(reply.body()).contains("lbsim_leader");
        assert_eq!((reply.status().as_u16(), has_metrics), (status, status == 200), "{authorization}");
    }
    running.stop(Signal::TERM).await.assert(0, "cannot review");
}

#[tokio::test]
async fn paperlb_serves_probes_and_metrics_on_two_plain_ports_and_asks_for_upstreams_lease() {
    let (cluster, probes, metrics) =
        (Server::start(None, reply(503, "")).await, free_address(), free_address());
    let launch = || Launch::of(&["paperlb"], &format!("http://{}", cluster.address));
    let flags =
        format!("-health-probe-bind-address {probes} --metrics-bind-address={metrics} --leader-elect");
    let running = launch().start(&flags);
    let request = eventually(async || cluster.requests().first().cloned()).await;
    assert!(request.uri().path().ends_with("/namespaces/default/leases/ccd53c55.paperlb.com"));
    for (address, path, status) in [
        (probes, "healthz", 200),
        (probes, "readyz", 200),
        (probes, "metrics", 404),
        (metrics, "metrics", 200),
    ] {
        assert_eq!(get(&[], &format!("http://{address}/{path}")).await.unwrap().status(), status, "{path}");
    }
    running.stop(Signal::TERM).await.assert(0, "SIGTERM");
    launch().start("--metrics-bind-address=8080").end().await.assert(2, "--metrics-bind-address");
}

#[tokio::test]
async fn without_a_certificate_it_signs_its_own_and_logs_can_be_json() {
    let address = free_address();
    let running =
        Launch::without_cluster().start(&format!("--secure-port={} --logging-format=json", address.port()));
    let url = format!("https://{address}/healthz");
    eventually(async || get(&[], &url).await.err().filter(|error| error.contains("UnknownIssuer"))).await;
    let ended = running.stop(Signal::INT).await;
    ended.assert(0, "SIGINT");
    for line in ended.log.lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        assert!(["timestamp", "level", "message"].iter().all(|field| record[field].is_string()), "{line}");
    }
}

#[tokio::test]
async fn a_loopback_api_server_is_reached_directly_and_an_echoed_token_is_hidden() {
    let identity = Identity::new("127.0.0.1");
    let refusal =
        json!({"kind": "Status", "status": "Failure", "code": 403, "message": format!("not {SECRET}")});
    let cluster = Server::start(Some(&identity), reply(403, refusal.to_string())).await;
    let proxy = Server::proxy(None, &cluster).await;
    let server = format!("https://{}", cluster.address);
    let entry = json!({"server": format!("https://{}", free_address()), "certificate-authority": identity.path("cert.pem")});
    let running = Launch::without_cluster()
        .kubeconfig(&kubeconfig(entry, json!({"token": "kube-token"})))
        .env("HTTPS_PROXY", &format!("http://me:hunter2@{}", proxy.address))
        .start(&format!("--master={server} --v=9 --leader-elect-retry-period=50ms"));
    let request = eventually(async || cluster.requests().get(1).cloned()).await;
    running.stop(Signal::TERM).await.assert(0, "not [hidden]");
    assert_eq!(
        request.uri().path(),
        "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cloud-controller-manager"
    );
    assert_eq!(request.headers()["authorization"], "Bearer kube-token");
    assert!(proxy.requests().is_empty());
}

#[tokio::test]
async fn a_proxy_that_the_kubeconfig_names_is_used() {
    let cluster = Server::start(None, reply(503, "")).await;
    let proxy = Server::proxy(None, &cluster).await;
    let entry = json!({"server": format!("http://{}", free_address()), "proxy-url": format!("http://{}", proxy.address)});
    let running = Launch::without_cluster().kubeconfig(&kubeconfig(entry, json!({}))).start("");
    eventually(async || cluster.requests().pop()).await;
    running.stop(Signal::TERM).await.assert(0, "stopped");
}

/// An API server that hands out the Lease, and then stops answering.
async fn failing_cluster() -> MockServer {
    let cluster = MockServer::start().await;
    let lease = ResponseTemplate::new(200).set_body_json(json!({"metadata": {"name": "x"}}));
    Mock::given(path_regex("/leases/")).respond_with(lease).up_to_n_times(2).mount(&cluster).await;
    Mock::given(any()).respond_with(ResponseTemplate::new(503).set_delay(PATIENCE)).mount(&cluster).await;
    cluster
}

#[tokio::test]
async fn losing_the_lease_has_its_own_exit_status() {
    let cluster = failing_cluster().await;
    let args = "--leader-elect-renew-deadline=3s --leader-elect-retry-period=500ms";
    Launch::new(&cluster.uri()).start(args).end().await.assert(3, "lost the leader Lease");
}

#[tokio::test]
async fn a_second_signal_cuts_a_slow_shutdown_short() {
    let cluster = failing_cluster().await;
    let running = Launch::new(&cluster.uri()).start("");
    eventually(async || cluster.received_requests().await.filter(|requests| requests.len() > 2)).await;
    running.signal(Signal::TERM);
    running.stop(Signal::INT).await.assert(1, "a second signal came");
}

#[test]
fn started_as_lb_updater_it_is_the_nodeport_program() {
    let help = |name: &str, args: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lbsim-controller"));
        let output = command.arg0(name).args(args).as_std_mut().output().expect("it starts");
        String::from_utf8(output.stdout).expect("text")
    };
    let printed = help("/lb-updater", &["--help"]);
    assert!(printed.contains("lb-namespace"), "{printed}");
    assert_eq!(printed, help("lbsim-controller", &["nodeport", "--help"]));
}
