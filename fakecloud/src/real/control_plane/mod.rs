//! A real Kubernetes control plane on loopback: etcd, kube-apiserver and kube-controller-manager as child
//! processes. There is no kubelet and no scheduler.

mod arguments;
mod client;
mod credentials;
mod programs;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::Duration;

use http::{Method, StatusCode};
use serde_json::json;
use tokio::time::{Instant, sleep};

use self::client::Client;
use self::credentials::Credentials;
use self::programs::{API_SERVER, CONTROLLER_MANAGER, ETCD, Programs};
use crate::real::process::{self, Processes};

const READY_WITHIN: Duration = Duration::from_secs(120);
const POLL_PERIOD: Duration = Duration::from_millis(100);
const START_ATTEMPTS_MAX: u32 = 3;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Runs kube-controller-manager with its default controllers, and gives Nodes pod CIDRs, as kind
    /// does. Otherwise it only collects garbage, empties namespaces and derives endpoints, and new Nodes get no `not-ready` taint.
    pub all_controllers: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "cannot find {} in KUBEBUILDER_ASSETS or on PATH; run `scripts/install-control-plane DIR` from lbsim's \
         repository and set KUBEBUILDER_ASSETS=DIR/bin",
        .0.join(", ")
    )]
    MissingPrograms(Vec<&'static str>),
    #[error(transparent)]
    Process(#[from] process::Error),
    #[error("cannot make the control plane's certificates: {0}")]
    Certificates(#[from] rcgen::Error),
    #[error("cannot set up TLS to the API server: {0}")]
    Tls(#[from] rustls::Error),
}

/// Dropping it kills the processes and removes their directory. So does the death of this process.
pub struct ControlPlane {
    options: Options,
    programs: Programs,
    processes: Processes,
    credentials: Credentials,
    client: Client,
    url: String,
    kubeconfig: PathBuf,
}

impl ControlPlane {
    /// Starts etcd and the API server, and returns once they are ready.
    pub async fn start(options: Options) -> Result<Self, Error> {
        Self::start_programs(Programs::find(&process::search_path())?, options).await
    }

    /// Starts kube-controller-manager, and returns once it collects garbage. Install CRDs first: it takes
    /// up to half a minute to notice later ones.
    pub async fn start_controller_manager(&mut self) -> Result<(), Error> {
        const CONFIG_MAPS: &str = "/api/v1/namespaces/kube-system/configmaps";
        const PROBE: &str = "lbsim-collector-probe";
        let arguments = arguments::controller_manager(self.options);
        self.processes.spawn(CONTROLLER_MANAGER, &self.programs.controller_manager, &arguments)?;

        let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "absent"});
        let orphan = json!({"metadata": {"name": PROBE, "ownerReferences": [owner]}}).to_string();
        self.poll(API_SERVER, Method::POST, CONFIG_MAPS, &orphan, StatusCode::CREATED).await?;
        let path = format!("{CONFIG_MAPS}/{PROBE}");
        self.poll(CONTROLLER_MANAGER, Method::GET, &path, "", StatusCode::NOT_FOUND).await
    }

    pub fn port(&self) -> u16 {
        self.client.port
    }

    /// `https://127.0.0.1:PORT`
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn ca_pem(&self) -> &str {
        &self.credentials.ca_pem
    }

    /// A bearer token that may do anything.
    pub fn token(&self) -> &str {
        &self.credentials.token
    }

    pub fn kubeconfig_path(&self) -> &Path {
        &self.kubeconfig
    }

    /// Leaves the control plane running, and returns the shell command that stops and removes it.
    pub fn detach(mut self) -> String {
        self.processes.detach()
    }

    async fn start_programs(programs: Programs, options: Options) -> Result<Self, Error> {
        let mut attempt = 1;
        loop {
            match Self::attempt(programs.clone(), options).await {
                // Another process may take a port between our choosing it and the child's binding it.
                Err(Error::Process(process::Error::Failed { log, .. }))
                    if log.contains("address already in use") && attempt < START_ATTEMPTS_MAX =>
                {
                    attempt += 1;
                }
                outcome => return outcome,
            }
        }
    }

    async fn attempt(programs: Programs, options: Options) -> Result<Self, Error> {
        let watch_cache = programs.etcd_supports_watch_cache().await;
        let mut processes = Processes::new("lbsim-control-plane-")?;
        let [etcd_port, peer_port, port] =
            free_ports().map_err(process::Error::io("find free ports on loopback"))?;
        let url = format!("https://127.0.0.1:{port}");
        let credentials = Credentials::create(processes.directory(), &url)?;
        processes.spawn(ETCD, &programs.etcd, &arguments::etcd(etcd_port, peer_port))?;
        let arguments = arguments::api_server(port, etcd_port, watch_cache, options);
        processes.spawn(API_SERVER, &programs.api_server, &arguments)?;

        let client = Client::new(port, &credentials)?;
        let kubeconfig = processes.directory().join(credentials::KUBECONFIG);
        let mut plane = Self { options, programs, processes, credentials, client, url, kubeconfig };
        // The API server creates its own Service and that Service's slice a moment after it reports ready.
        let slice = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes";
        for path in ["/readyz", "/api/v1/namespaces/default/services/kubernetes", slice] {
            plane.poll(API_SERVER, Method::GET, path, "", StatusCode::OK).await?;
        }
        Ok(plane)
    }

    /// Repeats a request until it gets the `wanted` status, and blames `program` if it never does.
    async fn poll(
        &mut self,
        program: &'static str,
        method: Method,
        path: &str,
        body: &str,
        wanted: StatusCode,
    ) -> Result<(), Error> {
        let deadline = Instant::now() + READY_WITHIN;
        loop {
            self.processes.check_running()?;
            let last = match self.client.send(method.clone(), path, body).await {
                Ok(status) if status == wanted => return Ok(()),
                Ok(status) => status.to_string(),
                Err(error) => error.to_string(),
            };
            if Instant::now() >= deadline {
                let problem = format!("was not ready within {READY_WITHIN:?} ({method} {path}: {last})");
                return Err(self.processes.failure(program, problem).into());
            }
            sleep(POLL_PERIOD).await;
        }
    }
}

fn free_ports() -> io::Result<[u16; 3]> {
    let bind = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let (a, b, c) = (bind()?, bind()?, bind()?);
    Ok([a.local_addr()?.port(), b.local_addr()?.port(), c.local_addr()?.port()])
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn install(directory: &Path, name: &str, script: &str) {
        let path = directory.join(name);
        fs::write(&path, format!("#!/bin/sh\n[ \"$1\" = --version ] && exit\n{script}\n")).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    #[test]
    fn missing_programs_are_named_with_the_way_to_get_them() {
        let bin = tempfile::tempdir().unwrap();
        install(bin.path(), API_SERVER, "");
        fs::write(bin.path().join(ETCD), "not executable").unwrap();

        let message = Programs::find(&[bin.path().into()]).err().unwrap().to_string();

        assert!(message.starts_with("cannot find etcd, kube-controller-manager in"), "{message}");
        assert!(message.contains("scripts/install-control-plane"), "{message}");
    }

    #[tokio::test]
    async fn a_failed_start_quotes_the_log_and_leaves_nothing() {
        let bin = tempfile::tempdir().unwrap();
        let note = bin.path().join("note").display().to_string();
        install(bin.path(), ETCD, &format!("echo $$ $PWD > {note}; exec sleep 600"));
        install(
            bin.path(),
            API_SERVER,
            &format!("until [ -s {note} ]; do sleep 0.1; done; echo bad flag; exit 7"),
        );
        install(bin.path(), CONTROLLER_MANAGER, "");
        let programs = Programs::find(&[bin.path().into()]).unwrap();

        let error = ControlPlane::start_programs(programs, Options::default()).await.err().unwrap();

        assert_eq!(error.to_string(), "kube-apiserver ended (exit status: 7); the end of its log:\nbad flag");
        let note = fs::read_to_string(note).unwrap();
        let (etcd, directory) = note.trim().split_once(' ').unwrap();
        assert!(!Path::new(directory).exists());
        let probe = std::process::Command::new("sh").args(["-c", "kill -0 $0", etcd]).output().unwrap();
        assert!(!probe.status.success(), "etcd is still running");
    }
}
