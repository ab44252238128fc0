//! The loop that keeps the mirror's Service, Endpoints and EndpointSlice.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::objects::{self, Address, MANAGER, Ports, SKIP_MIRROR};
use super::{is_mirror, mirror};
use crate::providers::equinix::config::{ControlPlane, Front, Mode};
use crate::providers::equinix::objects::{EndpointSlice, Endpoints, WholeService, covers, items};
use crate::providers::equinix::project::Project;
use crate::runtime::cache::Cache;
use crate::runtime::cluster::{self, Part, Selection};
use crate::runtime::lock::Lock;
use crate::runtime::moment::Moment;
use crate::runtime::object::{Meta, Object};
use crate::service::Failure;

const SOURCE: (&str, &str) = ("default", "kubernetes");
/// Another program may undo what we write, and the two of us must not race.
const PAUSE: Duration = Duration::from_secs(1);
/// A status that is gone within this time was emptied by a program, and not by hand.
const UNDONE_WITHIN: Duration = Duration::from_secs(3);

pub struct Mirror<'a> {
    project: &'a Project<'a>,
    settings: &'a ControlPlane,
    own: Meta,
    /// Selects that one object, so no application's Endpoints can get here.
    pub source: Cache<Endpoints>,
    changed: Arc<Notify>,
    ports: Lock<Option<Ports>>,
    /// When we last wrote the status, and how often in a row it has been undone.
    published: Lock<Option<(Instant, u32)>>,
}

impl<'a> Mirror<'a> {
    pub fn new(project: &'a Project<'a>, settings: &'a ControlPlane) -> Self {
        let source = Cache::within(project.context.cluster.clone(), Selection::one(SOURCE.0, SOURCE.1));
        let changed = Arc::new(Notify::new());
        let (on_endpoints, on_service) = (changed.clone(), changed.clone());
        source.subscribe(move |_, _| on_endpoints.notify_one());
        project.services.cache.subscribe(move |old, new| {
            let matters = |meta: &Meta| is_mirror(meta) || (&*meta.namespace, &*meta.name) == SOURCE;
            if new.or(old).is_some_and(|service| matters(&service.metadata)) {
                on_service.notify_one();
            }
        });
        Self {
            project,
            settings,
            own: mirror(project.config.profile),
            source,
            changed,
            ports: Lock::default(),
            published: Lock::default(),
        }
    }

    /// `None` until the source has been read.
    pub(super) fn ports(&self) -> Option<Ports> {
        *self.ports.lock()
    }

    pub async fn run(&self) {
        let (context, mut failures) = (self.project.context, 0);
        self.source.filled().await;
        loop {
            let began = Instant::now();
            let (service, endpoints) = futures::join!(self.write_service(), self.write_endpoints());
            let result = service.and(endpoints);
            context.metrics.reconciled("mirror", result.is_ok(), began.elapsed());
            let pause = if let Err(error) = result {
                tracing::warn!(%error, object = %self.own, "could not mirror default/kubernetes");
                context.backoff.fail(&mut failures)
            } else {
                failures = 0;
                context.resync_period
            };
            if timeout(pause, self.changed.notified()).await.is_ok() {
                sleep(PAUSE.min(context.resync_period / 8).saturating_sub(began.elapsed())).await;
            }
        }
    }

    async fn write_service(&self) -> Result<(), Failure> {
        let cluster = &self.project.context.cluster;
        let source = cluster
            .find::<WholeService>(SOURCE.0, SOURCE.1)
            .await?
            .map(|source| source.body)
            .unwrap_or_default();
        let ports = Ports::of(&source, self.settings.port).ok_or_else(|| {
            Failure::Refused("the Service default/kubernetes has no numeric target port".into())
        })?;
        *self.ports.lock() = Some(ports);
        let address = match &self.settings.front {
            Front::Balancer { id } => Address::Balancer(id),
            Front::ElasticIp { tag, .. } => Address::ElasticIp(self.elastic_ip(tag).await?),
        };
        let present = self.read::<WholeService>().await?;
        let body = present.as_ref().map_or(&Value::Null, |service| &service.body);
        let wanted = objects::service(&source, body, ports, address, self.class(present.as_ref(), address)?);
        let service = match present {
            Some(service) if service.metadata.is_deleting() => return Ok(()),
            Some(service)
                if is_applied(&service.metadata, &with_ports_of(&wanted, &service.body), &wanted) =>
            {
                service
            }
            Some(service) => {
                if let Some(ports) = objects::ports_without_clashes(&service.body, &wanted) {
                    cluster.patch(&service, Part::Main, json!({"spec": {"ports": ports}})).await?;
                }
                self.apply(wanted).await?
            }
            None => self.apply(wanted).await?,
        };
        match address {
            Address::ElasticIp(ip) => self.expose(&service, ip).await,
            Address::Balancer(_) => Ok(()),
        }
    }

    /// kube-proxy serves an address in the status, or an external IP. MetalLB empties the status of a Service that it
    /// has no pool for, so beside it only the second will do.
    async fn expose(&self, service: &WholeService, ip: Ipv4Addr) -> Result<(), Failure> {
        let (cluster, body) = (&self.project.context.cluster, &service.body);
        let (external, shown) =
            (&body["spec"]["externalIPs"], items(&body["status"]["loadBalancer"]["ingress"]));
        let is_shown = matches!(shown, [only] if only["ip"] == json!(ip));
        let undone = match *self.published.lock() {
            Some((at, times)) if !is_shown && at.elapsed() < UNDONE_WITHIN => times + 1,
            _ => 0,
        };
        let runs_metallb =
            matches!(&self.project.config.mode, Mode::Elastic(speaker) if speaker.is_metallb());
        let (part, patch) = if !runs_metallb && undone < 2 && external.is_null() {
            if is_shown {
                return Ok(());
            }
            (Part::Status, json!({"status": {"loadBalancer": {"ingress": [{"ip": ip}]}}}))
        } else if *external != json!([ip]) {
            (Part::Main, json!({"spec": {"externalIPs": [ip]}}))
        } else if !is_shown && !shown.is_empty() {
            (Part::Status, json!({"status": {"loadBalancer": {"ingress": null}}}))
        } else {
            return Ok(());
        };
        cluster.patch(service, part, patch).await?;
        *self.published.lock() = Some((Instant::now(), undone));
        Ok(())
    }

    /// A Service's class cannot be changed. It matters only where the Service controller has to serve the mirror.
    fn class<'s>(
        &'s self,
        present: Option<&'s WholeService>,
        address: Address,
    ) -> Result<Option<&'s str>, Failure> {
        let own = self.project.services.scope.class.as_deref();
        let spec = present.map(|service| &service.body["spec"]).filter(|spec| spec["type"] == "LoadBalancer");
        let class = spec.map_or(own, |spec| spec["loadBalancerClass"].as_str());
        if class != own && matches!(address, Address::Balancer(_)) {
            let why = "the mirror has another loadBalancerClass than this controller: delete it, and it is made anew";
            return Err(Failure::Refused(why.into()));
        }
        Ok(class)
    }

    async fn elastic_ip(&self, tag: &str) -> Result<Ipv4Addr, Failure> {
        let mut all = self.project.reservations(Moment::ago(self.project.context.resync_period)).await?;
        if all.tagged(tag).is_none() {
            all = self.project.reservations(Moment::now()).await?;
        }
        let ip = all.tagged(tag).and_then(|reservation| reservation.ip());
        ip.ok_or_else(|| Failure::Refused(format!("no IP reservation with an address has the tag {tag:?}")))
    }

    async fn write_endpoints(&self) -> Result<(), Failure> {
        let Some(source) = self.source.named(SOURCE.0, SOURCE.1) else { return Ok(()) };
        self.project.services.cache.filled().await;
        let service = self.project.services.cache.named(&self.own.namespace, &self.own.name);
        let source =
            objects::with_second_names(&source.body, service.as_ref().map_or(&[], |it| &it.spec.ports));
        // Upstream's role has no rule for slices. Kubernetes then makes one from the Endpoints.
        let sliced = match self.write_slice(&source).await {
            Err(error) if error.code() == Some(403) => Ok(false),
            other => other.map(|()| true),
        };
        let present = self.read::<Endpoints>().await?;
        let had_slice =
            present.as_ref().is_some_and(|present| present.metadata.labels.contains_key(SKIP_MIRROR));
        let has_slice = *sliced.as_ref().unwrap_or(&had_slice);
        let wanted = objects::endpoints(&source, has_slice);
        if has_slice != had_slice
            || !present.is_some_and(|present| is_applied(&present.metadata, &present.body, &wanted))
        {
            self.apply::<Endpoints>(wanted).await?;
        }
        Ok(sliced.map(drop)?)
    }

    async fn write_slice(&self, source: &Value) -> Result<(), cluster::Error> {
        let wanted = objects::slice(source, &self.own.name);
        match self.read::<EndpointSlice>().await? {
            Some(present) if is_applied(&present.metadata, &present.body, &wanted) => Ok(()),
            _ => self.apply::<EndpointSlice>(wanted).await.map(drop),
        }
    }

    async fn read<T: Object>(&self) -> Result<Option<T>, cluster::Error> {
        self.project.context.cluster.find(&self.own.namespace, &self.own.name).await
    }

    async fn apply<T: Object>(&self, object: Value) -> Result<T, cluster::Error> {
        tracing::info!(kind = T::KIND, object = %self.own, "applying the mirror of default/kubernetes");
        self.project.context.cluster.apply(MANAGER, &self.own.namespace, &self.own.name, object).await
    }
}

fn is_applied(meta: &Meta, body: &Value, wanted: &Value) -> bool {
    let mut actual = body.clone();
    actual["metadata"] = json!({"labels": meta.labels, "annotations": meta.annotations});
    covers(&actual, wanted)
}

/// Leaves out ports that others have added, which an apply would not remove.
fn with_ports_of(wanted: &Value, service: &Value) -> Value {
    let namesake =
        |own: &Value| items(&service["spec"]["ports"]).iter().find(|port| own["name"] == port["name"]);
    let mut trimmed = service.clone();
    trimmed["spec"]["ports"] = items(&wanted["spec"]["ports"]).iter().filter_map(namesake).cloned().collect();
    trimmed
}
