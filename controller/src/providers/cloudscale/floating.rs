//! Floating IPs. The Service that has one keeps it for as long as it lists it.

use std::sync::Arc;

use ipnet::IpNet;
use serde_json::json;
use uuid::Uuid;

use super::api::Collection;
use super::custody::Holder;
use super::memory::Memory;
use super::provider::Cloudscale;
use super::settings::{Settings, keys, may_list_floating_ip, quote};
use super::wire::Balancer;
use crate::runtime::moment::Moment;
use crate::service::{Failure, Pass, Service};

pub enum Standing {
    Assigned,
    Free,
    Unavailable(Obstacle),
}

pub struct Obstacle {
    /// The message for the Service.
    pub why: String,
    holder: Option<Arc<Service>>,
}

impl Obstacle {
    /// Has the Service come back when the holder changes, as the address may then be without a load balancer.
    pub fn wait_out(self, pass: &mut Pass<'_>) -> String {
        if let Some(holder) = self.holder {
            pass.wait_for(holder);
        }
        self.why
    }
}

impl Cloudscale<'_> {
    /// A new load balancer costs money, so a Service that cannot have its floating IPs gets none.
    pub async fn obstacle_to_floating_ips(
        &self,
        service: &Service,
        settings: &Settings,
        since: Moment,
    ) -> Result<Option<Obstacle>, Failure> {
        for ip in &settings.floating_ips {
            if let Standing::Unavailable(obstacle) = self.standing(*ip, service, None, since).await? {
                return Ok(Some(obstacle));
            }
        }
        Ok(None)
    }

    pub async fn assign_floating_ips(
        &self,
        pass: &mut Pass<'_>,
        settings: &Settings,
        balancer: &Balancer,
        memory: &mut Memory,
    ) -> Result<(), Failure> {
        let since = memory.floating_ips.or_later(pass.since);
        for ip in &settings.floating_ips {
            let mut standing = self.standing(*ip, &pass.service, Some(balancer.uuid), since).await?;
            if matches!(standing, Standing::Free) {
                let taken = self.take(*ip, pass, balancer).await;
                memory.floating_ips.advance(Moment::now());
                standing = taken?;
            }
            if let Standing::Unavailable(obstacle) = standing {
                let why = obstacle.wait_out(pass);
                pass.warn_that(&why);
            }
        }
        Ok(())
    }

    async fn take(&self, ip: IpNet, pass: &mut Pass<'_>, balancer: &Balancer) -> Result<Standing, Failure> {
        // An assignment cannot be undone.
        pass.confirm().await?;
        let _turn = self.floating_turn.lock().await;
        let standing = self.standing(ip, &pass.service, Some(balancer.uuid), Moment::now()).await?;
        if !matches!(standing, Standing::Free) {
            return Ok(standing);
        }
        pass.announce();
        match self
            .inventory
            .api
            .patch(Collection::FloatingIps, ip.addr(), "load_balancer", &json!(balancer.uuid))
            .await
        {
            Ok(()) => tracing::info!(service = %pass.service.metadata, %ip, "assigned the floating IP"),
            Err(error) if error.is_refusal() => {
                return Ok(unavailable(&pass.service, ip, &format!("was refused: {error}"), None));
            }
            Err(error) => return Err(error.into()),
        }
        Ok(Standing::Assigned)
    }

    /// Where `ip` is, seen from `service` and its load balancer.
    pub async fn standing(
        &self,
        ip: IpNet,
        service: &Service,
        own: Option<Uuid>,
        since: Moment,
    ) -> Result<Standing, Failure> {
        let current = match self.inventory.floating_ips(since).await?.get(&ip).copied() {
            None => return Ok(unavailable(service, ip, "does not exist", None)),
            Some(None) => return Ok(Standing::Free),
            Some(current) if current == own => return Ok(Standing::Assigned),
            Some(Some(current)) => current,
        };
        let mut all = self.inventory.balancers(since).await?;
        if all.get(current).is_none() {
            all = self.inventory.balancers(Moment::now()).await?;
        }
        let Some(Holder::Service(holder)) = all.get(current).map(|balancer| self.custody.holder(balancer))
        else {
            return Ok(Standing::Free);
        };
        let keeps = holder.metadata.uid != service.metadata.uid
            && holder.is_load_balancer()
            && !holder.metadata.is_deleting()
            && may_list_floating_ip(&holder, ip);
        let why = format!("is assigned to another service, {}", holder.metadata);
        Ok(if keeps { unavailable(service, ip, &why, Some(holder)) } else { Standing::Free })
    }
}

fn unavailable(service: &Service, ip: IpNet, why: &str, holder: Option<Arc<Service>>) -> Standing {
    let annotation = quote(service, keys::FLOATING_IPS).unwrap_or_default();
    Standing::Unavailable(Obstacle { why: format!("{annotation}: floating IP {ip} {why}"), holder })
}
