//! Who writes a Service's status.
//!
//! MetalLB assigns an address and publishes it, and undoes whatever it disagrees with. kube-vip publishes what a
//! Service names, but does not mind an empty status. So beside them we take out only an address that the Service no
//! longer asks for, and that is not from a user's pool.

use std::net::Ipv4Addr;
use std::time::Duration;

use super::{Action, Decision};
use crate::providers::equinix::config::Speaker;
use crate::providers::equinix::elastic::request::{KUBE_VIP_KEY, RequestedAddress, is_assigned, published};
use crate::service::{Ingress, Next, PortStatus, Step, ignored};

/// After this long, the wait for MetalLB is worth a Warning.
const PATIENCE: Duration = Duration::from_secs(30);
/// Within this time MetalLB has loaded a new pool, or has emptied a status that it refuses.
const REACTION: Duration = Duration::from_secs(3);

impl Decision<'_, '_> {
    /// Why no Elastic IP can serve the Service's IP families.
    pub(super) fn unfit_families(&self) -> Option<String> {
        let needs_both = match self.observed.speaker {
            Some(Speaker::ConfigMap { .. }) => self.service.is_dual_stack(),
            Some(Speaker::Resources { .. }) => self.service.requires_dual_stack(),
            _ => false,
        };
        if !self.service.has_ipv4() {
            Some("spec.ipFamilies has only IPv6, and an Elastic IP is for IPv4".into())
        } else {
            needs_both.then(|| {
                "under this spec.ipFamilyPolicy MetalLB assigns no IPv4 address without one for IPv6: use SingleStack".into()
            })
        }
    }

    /// The error is what follows while the status does not show the address.
    pub(super) fn show(&mut self, ip: Ipv4Addr) -> Result<(), Next> {
        let service = self.service;
        if self.observed.uses_metallb {
            return self.await_metallb(ip);
        }
        if service.requires_dual_stack() {
            self.plan.warn(ignored::SECOND_FAMILY);
        }
        let mut ingress = Ingress { ip: Some(ip.to_string()), ..Ingress::default() };
        if self.observed.speaker == Some(Speaker::KubeVip) {
            // It takes a Service down and up again if the status lacks these.
            let ports = service.spec.ports.iter();
            ingress.ports =
                ports.map(|it| PortStatus { port: it.port, protocol: it.protocol.clone() }).collect();
        }
        self.plan.publish(service, vec![ingress]);
        Ok(())
    }

    fn await_metallb(&mut self, ip: Ipv4Addr) -> Result<(), Next> {
        let (desired, seeded) = (self.desired, self.observed.claims.seeded(&self.desired.owner));
        let longest = desired.resync_period / 2;
        let (reaction, patience) = (REACTION.min(longest), PATIENCE.min(desired.resync_period * 4));
        if published(self.service) == Some(ip) {
            match seeded {
                Some(at) if desired.now < at + reaction => return Err(Next::Wait(at + reaction)),
                Some(_) => self.act(Action::ForgetSeed),
                None => {}
            }
            return Ok(());
        }
        // It refuses one address to a Service that prefers two, but from 0.14.9 lets it keep one. An earlier version
        // empties the status, so that is tried only now and then.
        let may_seed = seeded.is_none_or(|at| desired.now >= at + desired.resync_period * 10);
        if self.service.is_dual_stack() && may_seed && desired.waited >= reaction {
            self.act(Action::Seed(ip));
        } else if desired.waited >= patience {
            return Err(Next::Refuse(format!(
                "MetalLB has not assigned {ip}: its own Events say why, unless its controller is down or serves another class"
            )));
        }
        Err(Next::Wait(desired.next_poll(desired.now)))
    }

    /// For a Service that is to have no address from us. What it asks of MetalLB or kube-vip is theirs to answer.
    pub(super) fn show_nothing(&mut self) {
        if !self.plan.shares_status {
            self.plan.publish(self.service, Vec::new());
        }
    }

    /// Follows the step that takes our address out of the spec.
    pub(super) fn withdraw(&mut self) {
        let (service, observed) = (self.service, self.observed);
        let is_users = match observed.speaker {
            Some(Speaker::KubeVip) => {
                service.metadata.annotation(KUBE_VIP_KEY).is_some_and(|text| !text.is_empty())
                    || !service.spec.load_balancer_ip.is_empty() && !is_assigned(service)
            }
            _ => {
                let named = match RequestedAddress::of(service, true) {
                    Ok(RequestedAddress::Named(ip) | RequestedAddress::Annotated(ip)) => Some(ip),
                    _ => None,
                };
                published(service).is_none_or(|ip| named == Some(ip) || self.is_in_users_pool(ip))
            }
        };
        if self.plan.shares_status && !is_users && !service.ingress().is_empty() {
            self.plan.steps.push(Step::Withdraw);
        }
    }

    /// A reservation of ours is ours to take back, whoever's pool it is in.
    pub(super) fn is_in_users_pool(&self, shown: Ipv4Addr) -> bool {
        self.observed.is_shown_by_users_pool
            && !self.observed.containing(shown).is_some_and(|it| self.is_ours(it))
    }
}
