//! The scenario's writes to the cluster, as kubectl would make them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use http::{Method, StatusCode};
use lbsim_fakecloud::faults::Api;
use serde_json::{Value, json};

use super::client::{ApiError, Client};
use super::merge::apply_patch;
use crate::journal::{Entry, Event, Journal, Subscription, Tap};
use crate::model::{DEFAULT_NAMESPACE, text};

pub struct Editor {
    pub client: Client,
    journal: Journal,
    /// What the controller makes in a cluster that outlives the run. Nothing older is the scenario's to change.
    created: Option<Subscription<Tap<String>>>,
    /// By path, each object that the scenario made, as it was last applied.
    applied: RefCell<BTreeMap<String, Value>>,
    namespaces: RefCell<BTreeSet<String>>,
}

pub enum Applied {
    Done,
    /// A namesake is still terminating.
    NotYet,
}

impl Editor {
    /// `inherited` is what earlier runs made in a cluster that outlives them.
    pub fn new(client: Client, journal: Journal, inherited: Option<&BTreeSet<String>>) -> Self {
        let applied =
            RefCell::new(inherited.into_iter().flatten().map(|path| (path.clone(), Value::Null)).collect());
        let created = inherited.map(|_| journal.tap(creation));
        Self { client, journal, created, applied, namespaces: RefCell::default() }
    }

    pub async fn apply(&self, wanted: &Value) -> Result<Applied, ApiError> {
        let kind = self.client.kind_of(wanted).await?;
        let namespace = wanted["metadata"]["namespace"].as_str().unwrap_or(DEFAULT_NAMESPACE);
        if kind.namespaced && !self.has_namespace(namespace).await? {
            return Ok(Applied::NotYet);
        }
        let collection = kind.collection(Some(namespace));
        let path = format!("{collection}/{}", text(&wanted["metadata"]["name"]));
        let (before, written) = loop {
            let live = if path.ends_with('/') { None } else { self.client.get(&path).await? };
            let written = match &live {
                None => self.client.call(Method::POST, &collection, Some(wanted)).await,
                Some(live) if live["metadata"]["deletionTimestamp"].is_string() => {
                    return Ok(Applied::NotYet);
                }
                Some(_) if kind.name == "Namespace" && self.check_own(&path).is_err() => {
                    return Ok(Applied::Done);
                }
                Some(live) => {
                    self.check_own(&path)?;
                    let patch =
                        apply_patch(self.applied.borrow().get(&path).unwrap_or(&Value::Null), live, wanted);
                    self.client.call(Method::PATCH, &path, Some(&patch)).await
                }
            };
            if live.is_none() || !written.as_ref().is_err_and(|error| error.is(StatusCode::CONFLICT)) {
                break (live, written?);
            }
        };
        let path = format!("{collection}/{}", text(&written["metadata"]["name"]));
        self.applied.borrow_mut().insert(path, wanted.clone());
        self.record(before, written);
        Ok(Applied::Done)
    }

    /// What `merge` has under `status` goes to that subresource.
    pub async fn patch(&self, path: &str, merge: &Value) -> Result<(), ApiError> {
        let before = self.client.call(Method::GET, path, None).await?;
        self.check_own(path)?;
        let mut after = self.client.call(Method::PATCH, path, Some(merge)).await?;
        if let Some(status) = merge.get("status") {
            after = self.patch_status(path, status).await?;
        }
        self.record(Some(before), after);
        Ok(())
    }

    /// As a kubelet would, which is no edit by a user.
    pub async fn patch_status(&self, path: &str, status: &Value) -> Result<Value, ApiError> {
        self.client.call(Method::PATCH, &format!("{path}/status"), Some(&json!({ "status": status }))).await
    }

    pub async fn delete(&self, path: &str) -> Result<(), ApiError> {
        let before = self.client.call(Method::GET, path, None).await?;
        self.check_own(path)?;
        // No kubelet would ever confirm that a Pod has stopped.
        self.client.call(Method::DELETE, path, Some(&json!({ "gracePeriodSeconds": 0 }))).await?;
        self.namespaces.borrow_mut().clear();
        self.record(Some(before.clone()), before);
        Ok(())
    }

    /// The paths of everything that the scenario and the controller made, namespaces included.
    pub fn made(&self) -> Vec<String> {
        let created =
            self.created.iter().flat_map(|created| BTreeSet::from_iter(created.lock().picked.clone()));
        self.applied.borrow().keys().cloned().chain(created).collect()
    }

    pub(super) fn last_applied(&self) -> BTreeMap<String, Value> {
        self.applied.borrow().clone()
    }

    pub(super) fn rewind(&self, applied: BTreeMap<String, Value>) {
        self.applied.replace(applied);
        self.namespaces.borrow_mut().clear();
    }

    /// Whether this run applied the object, rather than inheriting it.
    pub fn has_applied(&self, path: &str) -> bool {
        self.applied.borrow().get(path).is_some_and(|object| !object.is_null())
    }

    /// Creates the namespace if it is missing.
    async fn has_namespace(&self, name: &str) -> Result<bool, ApiError> {
        if self.namespaces.borrow().contains(name) {
            return Ok(true);
        }
        let path = format!("/api/v1/namespaces/{name}");
        match self.client.get(&path).await? {
            Some(live) if live["metadata"]["deletionTimestamp"].is_string() => return Ok(false),
            Some(_) => {}
            None => {
                let namespace =
                    json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } });
                self.client.call(Method::POST, "/api/v1/namespaces", Some(&namespace)).await?;
                self.applied.borrow_mut().insert(path, namespace);
            }
        }
        self.namespaces.borrow_mut().insert(name.into());
        Ok(true)
    }

    fn check_own(&self, path: &str) -> Result<(), ApiError> {
        let is_own = self.created.as_ref().is_none_or(|created| {
            self.applied.borrow().contains_key(path) || created.lock().picked.iter().any(|own| own == path)
        });
        if is_own { Ok(()) } else { Err(ApiError::Borrowed(path.into())) }
    }

    fn record(&self, before: Option<Value>, after: Value) {
        self.journal.record(Event::Edit { before: before.map(Arc::new), after: Arc::new(after) });
    }
}

/// The path of an object that the controller has created.
fn creation(entry: &Entry) -> Option<String> {
    let Event::Reply { request, status: StatusCode::CREATED, body } = &entry.event else { return None };
    match (request.api, &request.method) {
        (Api::Kubernetes, &Method::POST) => {
            let object: Value = serde_json::from_slice(body).ok()?;
            Some(format!("{}/{}", request.uri.path(), object["metadata"]["name"].as_str()?))
        }
        // A server-side apply.
        (Api::Kubernetes, &Method::PATCH) => Some(request.uri.path().into()),
        _ => None,
    }
}
