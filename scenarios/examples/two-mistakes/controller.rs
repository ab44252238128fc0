//! A kube-rs controller that gives each Service a cloudscale load balancer. Both mistakes are in `find`.

use std::time::Duration;

use k8s_openapi::api::core::v1::{Service, ServicePort};
use kube::api::{ListParams, Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use lbsim::{BoxError, Context};
use serde_json::{Value, json};

use super::cloud::{Cloud, uuid};

const BALANCERS: &str = "load-balancers";
const NAME_PREFIX: &str = "k8s-service-";
const ANNOTATION: &str = "example.com/load-balancer";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mistake {
    TrustsAnnotation,
    ErrorMeansAbsent,
}

struct Controller {
    cluster: Client,
    cloud: Cloud,
    mistakes: &'static [Mistake],
}

/// Goes over all Services, and again after each `pause`.
pub async fn run(context: Context, mistakes: &'static [Mistake], pause: Duration) -> Result<(), BoxError> {
    let cluster = Client::new(context.kubernetes(), "default");
    let controller = Controller { cluster, cloud: Cloud::new(&context), mistakes };
    loop {
        for service in attempt(controller.services()).await.unwrap_or_default() {
            attempt(controller.reconcile(service)).await;
        }
        attempt(controller.delete_orphans()).await;
        tokio::time::sleep(pause).await;
    }
}

/// Whatever fails or hangs is tried again on the next round.
async fn attempt<T>(work: impl Future<Output = Result<T, BoxError>>) -> Option<T> {
    let ended = tokio::time::timeout(Duration::from_secs(30), work).await;
    ended.unwrap_or_else(|elapsed| Err(elapsed.into())).inspect_err(|error| tracing::warn!("{error}")).ok()
}

impl Controller {
    /// The Service's load balancers, the one to keep first.
    async fn find(&self, service: &Service) -> Result<Vec<Value>, BoxError> {
        let mut balancers = match self.cloud.list(BALANCERS).await {
            // Wrong: the load balancer is still there when the API has a bad moment.
            Err(_) if self.mistakes.contains(&Mistake::ErrorMeansAbsent) => Vec::new(),
            listed => listed?,
        };
        if self.mistakes.contains(&Mistake::TrustsAnnotation) {
            // Wrong: a create can succeed without the annotation ever being written.
            balancers.retain(|balancer| is_noted(service, balancer));
        } else {
            balancers.retain(|balancer| balancer["name"] == name_for(service));
        }
        balancers.sort_by_key(|balancer| !is_noted(service, balancer));
        Ok(balancers)
    }

    async fn reconcile(&self, service: Service) -> Result<(), BoxError> {
        let api: Api<Service> =
            Api::namespaced(self.cluster.clone(), &service.namespace().unwrap_or_default());
        let mut found = self.find(&service).await?.into_iter();
        let wanted = json!({ "name": name_for(&service), "flavor": "lb-standard", "zone": "rma1" });
        let balancer = match found.next() {
            Some(balancer) => balancer,
            None => self.cloud.create(BALANCERS, wanted).await?,
        };
        // With the version in it, a write that arrives late cannot undo a newer one.
        let mut patch = json!({ "metadata": { "resourceVersion": service.resource_version() } });
        if !is_noted(&service, &balancer) {
            patch["metadata"]["annotations"] = json!({ ANNOTATION: uuid(&balancer) });
            api.patch(&service.name_any(), &PatchParams::default(), &Patch::Merge(patch)).await?;
            return Ok(());
        }
        for duplicate in found {
            self.cloud.delete(BALANCERS, &duplicate).await?;
        }
        for port in &service.spec.clone().and_then(|spec| spec.ports).unwrap_or_default() {
            self.open_port(uuid(&balancer), port).await?;
        }
        let vips = balancer["vip_addresses"].as_array().map_or(&[][..], Vec::as_slice);
        let ingress: Value =
            vips.iter().map(|vip| json!({ "ip": vip["address"], "ipMode": "Proxy" })).collect();
        patch["status"] = json!({ "loadBalancer": { "ingress": ingress } });
        if json!(service.status) != patch["status"] {
            api.patch_status(&service.name_any(), &PatchParams::default(), &Patch::Merge(patch)).await?;
        }
        Ok(())
    }

    /// Every server of the project is taken to be a node.
    async fn open_port(&self, balancer: &str, port: &ServicePort) -> Result<(), BoxError> {
        let name = port.port.to_string();
        let is_pool = |pool: &Value| pool["load_balancer"]["uuid"] == balancer && pool["name"] == name;
        let pool =
            json!({ "name": name, "load_balancer": balancer, "algorithm": "round_robin", "protocol": "tcp" });
        let pool = self.cloud.ensure("load-balancers/pools", is_pool, pool).await?;
        let pool = uuid(&pool);
        for server in self.cloud.list("servers").await? {
            let private = &server["interfaces"][1]["addresses"][0];
            let (address, subnet) = (&private["address"], uuid(&private["subnet"]));
            let member = json!({ "name": address, "address": address, "subnet": subnet, "protocol_port": port.node_port });
            let members = format!("load-balancers/pools/{pool}/members");
            self.cloud.ensure(&members, |member| member["address"] == *address, member).await?;
        }
        let is_in_pool = |resource: &Value| resource["pool"]["uuid"] == pool;
        let monitor = json!({ "pool": pool, "type": "tcp" });
        self.cloud.ensure("load-balancers/health-monitors", is_in_pool, monitor).await?;
        let listener = json!({ "name": name, "pool": pool, "protocol": "tcp", "protocol_port": port.port });
        self.cloud.ensure("load-balancers/listeners", is_in_pool, listener).await.map(drop)
    }

    /// Services are listed second, so that the list is no older than any of the load balancers.
    async fn delete_orphans(&self) -> Result<(), BoxError> {
        let balancers = self.cloud.list(BALANCERS).await?;
        let in_use: Vec<String> = self.services().await?.iter().map(name_for).collect();
        for balancer in balancers {
            let name = balancer["name"].as_str().unwrap_or_default();
            if name.starts_with(NAME_PREFIX) && !in_use.iter().any(|used| used == name) {
                self.cloud.delete(BALANCERS, &balancer).await?;
            }
        }
        Ok(())
    }

    async fn services(&self) -> Result<Vec<Service>, BoxError> {
        let mut services =
            Api::<Service>::all(self.cluster.clone()).list(&ListParams::default()).await?.items;
        services
            .retain(|service| service.spec.iter().any(|spec| spec.type_.as_deref() == Some("LoadBalancer")));
        Ok(services)
    }
}

fn name_for(service: &Service) -> String {
    format!("{NAME_PREFIX}{}", service.uid().unwrap_or_default())
}

fn is_noted(service: &Service, balancer: &Value) -> bool {
    service.annotations().get(ANNOTATION).is_some_and(|noted| noted == uuid(balancer))
}
