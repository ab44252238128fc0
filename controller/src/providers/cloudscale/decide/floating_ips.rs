//! Floating IPs. The Service that has one keeps it for as long as it lists it, and so does another cluster.

use ipnet::IpNet;
use uuid::Uuid;

use super::Decision;
use crate::providers::cloudscale::action::{Action, Resource};
use crate::providers::cloudscale::desired::{keys, may_list_floating_ip, quote};
use crate::providers::cloudscale::observed::{Placement, Serving};
use crate::providers::cloudscale::ownership::Holder;
use crate::providers::cloudscale::wire::Balancer;
use crate::service::Service;

impl Decision<'_> {
    /// A new load balancer costs money, so a Service that cannot have its floating IPs gets none.
    pub(super) fn obstacle_to_floating_ips(
        &mut self,
        service: &Service,
        serving: &Serving,
    ) -> Option<String> {
        serving.floating_ips.iter().find_map(|(ip, placement)| {
            let is_unlisted = matches!(placement, Placement::Unlisted);
            self.plan.presumed_gone.extend(is_unlisted.then_some(Resource::FloatingIp(*ip)));
            self.take_from(service, *ip, placement).err()
        })
    }

    pub(super) fn assign_floating_ips(&mut self, service: &Service, serving: &Serving, primary: &Balancer) {
        for (&ip, placement) in &serving.floating_ips {
            if matches!(placement, Placement::On(balancer, _) if balancer.uuid == primary.uuid) {
                continue;
            }
            // The old load balancer of a move must not go before its floating IPs have followed.
            let is_in_doubt = matches!(placement, Placement::Unlisted) && !self.observed.surplus.is_empty();
            self.plan.presumed_gone.extend(is_in_doubt.then_some(Resource::FloatingIp(ip)));
            match self.take_from(service, ip, placement) {
                Ok(from) => self.act_unless_refused(Action::AssignFloatingIp { ip, from, to: primary.uuid }),
                Err(why) => self.plan.warn(&why),
            }
        }
    }

    /// The load balancer, if any, that the Service may take `ip` from; or why it may not.
    fn take_from(
        &mut self,
        service: &Service,
        ip: IpNet,
        placement: &Placement,
    ) -> Result<Option<Uuid>, String> {
        let elsewhere = |id: Uuid| {
            format!(
                "serves load balancer {id} of another cluster or class: to take it, assign it elsewhere first"
            )
        };
        let why = match placement {
            Placement::Unlisted => "does not exist".into(),
            Placement::Free => return Ok(None),
            Placement::OnUnlisted(id) => format!("is assigned to load balancer {id}, which is in no list"),
            Placement::On(_, Holder::Service(holder)) if keeps(holder, service, ip) => {
                self.plan.awaited.push(holder.clone());
                format!("is assigned to another service, {}", holder.metadata)
            }
            Placement::On(balancer, Holder::Elsewhere(_)) => elsewhere(balancer.uuid),
            // Upstream's name for a Service that this cluster does not have.
            Placement::On(balancer, Holder::Nobody)
                if balancer.marked_uid().is_some() && !balancer.is_tagged() =>
            {
                elsewhere(balancer.uuid)
            }
            Placement::On(balancer, _) => return Ok(Some(balancer.uuid)),
        };
        Err(format!("{}: floating IP {ip} {why}", quote(service, keys::FLOATING_IPS).unwrap_or_default()))
    }
}

fn keeps(holder: &Service, asking: &Service, ip: IpNet) -> bool {
    holder.metadata.uid != asking.metadata.uid
        && holder.is_load_balancer()
        && !holder.metadata.is_deleting()
        && may_list_floating_ip(holder, ip)
}
