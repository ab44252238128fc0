//! A real Kubernetes cluster that serves one run after another, each starting clean.

mod connection;
mod full_cluster;
mod heartbeat;
mod kind;
mod mirror;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use connection::Connection;
use http::{Method, StatusCode};
use kind::KindCluster;
pub use kind::KindOptions;
use lbsim_fakecloud::faults::Backend;
use lbsim_fakecloud::model::clock::Clock;
use lbsim_fakecloud::real::control_plane::{self, ControlPlane};
use lbsim_fakecloud::real::packets::ApiServer;
pub use mirror::Mirror;
use serde_json::{Value, json};

use super::client::{ApiError, Client};
use super::{Cluster, Editor, Observers};
use crate::cluster::WatchedKind;
use crate::journal::Journal;
use crate::model::{DEFAULT_NAMESPACE, ObjectRef, items, listed, quoted, text};

/// An API server learns of new roles and CRDs through watches of its own.
const INSTALL_LAG: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Settings {
    pub source: Source,
    /// The CustomResourceDefinitions of all providers.
    pub definitions: Vec<&'static Value>,
    /// A ServiceAccount with its roles and bindings, for the controller to act as.
    pub rbac: Option<Vec<Value>>,
}

#[derive(Clone)]
pub enum Source {
    Local,
    Kind(KindOptions),
    /// A cluster that exists already, by its name in the user's kubeconfig.
    Context(String),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    ControlPlane(#[from] control_plane::Error),
    #[error(transparent)]
    Kind(#[from] kind::Error),
    #[error(transparent)]
    Connection(#[from] connection::Error),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(
        "the cluster already has LoadBalancer Services ({0}), which the controller under test would take over"
    )]
    InUse(String),
    #[error("the cluster collects no garbage; is its kube-controller-manager running?")]
    NoCollector,
}

enum Host {
    Local(Box<ControlPlane>),
    Kind(KindCluster),
    Borrowed,
}

pub struct RealCluster {
    connection: Connection,
    host: Host,
    pub minor: u32,
    definitions: Vec<&'static Value>,
    /// Who the controller is to the API server, if not the administrator.
    controller_user: Option<String>,
    /// Paths of what outlasts a run: CRDs, the RBAC, and namespaces, which take seconds to delete.
    lasting: BTreeSet<String>,
}

impl RealCluster {
    pub async fn open(settings: &Settings) -> Result<Self, Error> {
        let (host, mut connection) = match &settings.source {
            Source::Local => {
                let plane = ControlPlane::start(control_plane::Options::default()).await?;
                let connection = Connection::from_file(plane.kubeconfig_path()).await?;
                (Host::Local(plane.into()), connection)
            }
            Source::Kind(options) => {
                let cluster = KindCluster::create(options).await?;
                let connection = Connection::from_file(&cluster.kubeconfig()).await?;
                (Host::Kind(cluster), connection)
            }
            Source::Context(name) => (Host::Borrowed, Connection::from_context(name).await?),
        };
        let client = Client::new(connection.backend(None)?);
        refuse_if_in_use(&client).await?;
        let own_nodes = client.call(Method::GET, connection::NODES, None).await?;
        connection.hide_nodes(items(&own_nodes["items"]).map(|node| text(&node["metadata"]["name"])));
        let version = client.call(Method::GET, "/version", None).await?;
        let minor = text(&version["minor"]).trim_end_matches('+').parse().unwrap_or_default();
        let definitions = settings.definitions.clone();
        let mut cluster =
            Self { connection, host, minor, definitions, controller_user: None, lasting: BTreeSet::new() };
        match cluster.prepare(settings.rbac.as_deref().unwrap_or_default(), client).await {
            Ok(()) => Ok(cluster),
            Err(error) => {
                cluster.close().await;
                Err(error)
            }
        }
    }

    async fn prepare(&mut self, rbac: &[Value], client: Client) -> Result<(), Error> {
        let editor = Editor::new(client, Journal::default(), Some(&self.lasting));
        let for_full_cluster = match self.host {
            Host::Local(_) => Vec::new(),
            // Admission policies came with 1.30.
            _ if self.minor < 30 => vec![full_cluster::probe_definition()],
            _ => full_cluster::pod_cidr_policy()
                .into_iter()
                .chain([full_cluster::probe_definition()])
                .collect(),
        };
        for object in self.definitions.iter().copied().chain(rbac).chain(&for_full_cluster) {
            let applied = editor.apply(object).await;
            self.lasting.extend(editor.made());
            match applied {
                // What the cluster's owner installed will have to do.
                Ok(_) | Err(ApiError::Borrowed(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        self.controller_user = rbac.iter().find(|object| object["kind"] == "ServiceAccount").map(|account| {
            let namespace = account["metadata"]["namespace"].as_str().unwrap_or(DEFAULT_NAMESPACE);
            format!("system:serviceaccount:{namespace}:{}", text(&account["metadata"]["name"]))
        });
        tokio::time::sleep(INSTALL_LAG).await;
        match &mut self.host {
            // Started any sooner, its garbage collector would learn of the CRDs only half a minute later.
            Host::Local(plane) => Ok(plane.start_controller_manager().await?),
            _ => full_cluster::await_collector(&editor.client).await,
        }
    }

    /// For the nodes' kube-proxies. Only a local control plane is lent to them.
    pub fn api_server(&self) -> Option<ApiServer> {
        let Host::Local(plane) = &self.host else { return None };
        Some(ApiServer { port: plane.port(), kubeconfig: plane.kubeconfig_path().into() })
    }

    /// The cluster as one run sees it, and the server that its controller talks to.
    pub async fn join(
        &self,
        clock: Clock,
        observers: Observers,
        watched: &[WatchedKind],
    ) -> Result<(Cluster, Backend), Error> {
        let journal = observers.journal.clone();
        let (pods, observer) = observers.attach(clock);
        let server = self.connection.backend(None)?;
        let mut mirror = Mirror::start(server.clone(), observer, watched).await?;
        if !matches!(self.host, Host::Local(_)) {
            mirror.run_beside(heartbeat::keep_nodes_alive(server.clone(), pods.clone(), clock));
        }
        let editor = Editor::new(Client::new(server), journal, Some(&self.lasting));
        Ok((
            Cluster { editor, pods, mirror: Some(mirror), in_memory: None },
            self.connection.backend(self.controller_user.as_deref())?,
        ))
    }

    /// Removes what a run and its controller made.
    pub async fn clean(&mut self, run: &Cluster) -> Result<(), ApiError> {
        for path in run.editor.made() {
            if path.strip_prefix("/api/v1/namespaces/").is_some_and(|name| !name.contains('/')) {
                self.lasting.insert(path);
            } else if !self.lasting.contains(&path) {
                remove(&run.editor.client, &path).await?;
            }
        }
        for definition in &self.definitions {
            let path = format!(
                "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}",
                text(&definition["metadata"]["name"])
            );
            if run.editor.has_applied(&path) {
                run.editor.client.call(Method::PATCH, &path, Some(definition)).await?;
            }
        }
        Ok(())
    }

    /// Also removes what others have made of the watched kinds. `found` has the UIDs from before the run.
    pub async fn clean_all(
        &mut self,
        run: &Cluster,
        journal: &Journal,
        found: &BTreeSet<String>,
    ) -> Result<(), ApiError> {
        self.clean(run).await?;
        let is_new = |(kind, object): &(&str, &Arc<Value>)| {
            !matches!(*kind, "Event" | "Namespace") && !found.contains(text(&object["metadata"]["uid"]))
        };
        let left: Vec<_> = journal.view(|view| {
            view.all_objects()
                .filter(is_new)
                .map(|(kind, object)| (kind.to_lowercase(), object.clone()))
                .collect()
        });
        for (kind, object) in left {
            let (client, metadata) = (&run.editor.client, &object["metadata"]);
            let (namespace, name) =
                (metadata["namespace"].as_str().map(String::from), text(&metadata["name"]).into());
            remove(client, &client.path_of(&ObjectRef { kind, namespace, name }).await?).await?;
        }
        Ok(())
    }

    /// Leaves a borrowed cluster as it was found. Any other goes when this is dropped.
    pub async fn close(self) {
        if let (Host::Borrowed, Ok(server)) = (&self.host, self.connection.backend(None)) {
            let client = Client::new(server);
            for path in self.lasting.iter().rev() {
                // The results are in, and there is nobody to retry for.
                let _ = remove(&client, path).await;
            }
        }
    }

    /// Leaves the cluster up, and says how to reach it and how to be rid of it.
    pub fn keep(self) -> String {
        let (kubeconfig, stop): (PathBuf, _) = match self.host {
            Host::Local(plane) => (plane.kubeconfig_path().into(), plane.detach()),
            Host::Kind(cluster) => (cluster.kubeconfig(), cluster.detach()),
            Host::Borrowed => return "the scenario's objects were left in the cluster".into(),
        };
        let [kubeconfig, directory] = [&*kubeconfig, kubeconfig.parent().unwrap_or(&kubeconfig)]
            .map(|path| quoted(&path.to_string_lossy()));
        format!(
            "the cluster was kept: export KUBECONFIG={kubeconfig}\nto remove it: {stop}; rm -r {directory}"
        )
    }
}

async fn refuse_if_in_use(client: &Client) -> Result<(), Error> {
    let services = client.call(Method::GET, "/api/v1/services", None).await?;
    let services = items(&services["items"]);
    let names: Vec<String> = (services.filter(|service| service["spec"]["type"] == "LoadBalancer"))
        .map(|service| {
            format!("{}/{}", text(&service["metadata"]["namespace"]), text(&service["metadata"]["name"]))
        })
        .collect();
    if names.is_empty() { Ok(()) } else { Err(Error::InUse(listed(names))) }
}

async fn remove(client: &Client, path: &str) -> Result<(), ApiError> {
    let remove = async {
        let left = client.call(Method::DELETE, path, Some(&json!({ "gracePeriodSeconds": 0 }))).await?;
        // The API server lifts its own finalizer from a CRD once the objects are gone.
        if left["metadata"]["finalizers"].is_array() && left["kind"] != "CustomResourceDefinition" {
            client.call(Method::PATCH, path, Some(&json!({ "metadata": { "finalizers": null } }))).await?;
        }
        Ok(())
    };
    remove.await.or_else(|error: ApiError| if error.is(StatusCode::NOT_FOUND) { Ok(()) } else { Err(error) })
}
