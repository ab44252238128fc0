//! The `interfaces` of a request, which choose a server's networks and addresses.

use std::net::IpAddr;

use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::{Links, PrivateInterface};
use crate::providers::cloudscale::addresses::Lease;
use crate::providers::cloudscale::catalog::Zone;
use crate::providers::cloudscale::fields::Parsed;
use crate::providers::cloudscale::state::State;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    network: Option<String>,
    addresses: Option<Vec<AddressEntry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AddressEntry {
    subnet: Uuid,
    address: Option<IpAddr>,
}

pub enum Attachment {
    Public,
    /// Without a subnet it gets no address.
    Private {
        network: Uuid,
        subnet: Option<Uuid>,
        address: Option<IpAddr>,
    },
}

impl State {
    /// The network's first subnet, and any address there.
    pub(super) fn attachment_to(&self, network: Uuid) -> Attachment {
        Attachment::Private {
            network,
            subnet: self.networks[network].subnets.first().copied(),
            address: None,
        }
    }

    pub(super) fn read_attachments(&self, list: &Value, zone: Zone) -> Parsed<Vec<Attachment>> {
        let entries = Vec::<Entry>::deserialize(list).map_err(|error| error.to_string())?;
        entries.iter().map(|entry| self.read_attachment(entry, zone)).collect()
    }

    fn read_attachment(&self, entry: &Entry, zone: Zone) -> Parsed<Attachment> {
        if entry.network.as_deref() == Some("public") {
            return Ok(Attachment::Public);
        }
        let first = entry.addresses.iter().flatten().next();
        let is_meant = |id: Uuid, subnets: &[Uuid]| {
            entry.network.as_ref().map_or(first.is_some(), |named| named.parse() == Ok(id))
                && first.is_none_or(|first| subnets.contains(&first.subnet))
        };
        let mut in_zone = self.networks.iter().filter(|network| network.zone == zone);
        let found = in_zone.find(|network| is_meant(network.id(), &network.subnets));
        let network = found.ok_or("The server's zone has no such network or subnet.")?.id();
        match entry.addresses.as_deref() {
            None => Ok(self.attachment_to(network)),
            Some([]) => Ok(Attachment::Private { network, subnet: None, address: None }),
            Some(&[AddressEntry { subnet, address }]) => {
                if address.is_some_and(|address| !self.subnets[subnet].reference().holds(address)) {
                    return Err("The address is not in its subnet.".into());
                }
                Ok(Attachment::Private { network, subnet: Some(subnet), address })
            }
            Some(_) => Err("An interface takes one address.".into()),
        }
    }

    /// Gives a server these interfaces. It keeps the addresses that still fit. If one that it needs is not free,
    /// this returns `None` and changes nothing.
    pub(super) fn connect(&mut self, links: &mut Links, wanted: &[Attachment]) -> Option<()> {
        let (mut spare, mut private, mut new) =
            (Vec::from_iter(links.private_leases()), Vec::new(), Vec::new());
        let mut is_public = false;
        let connected = wanted.iter().try_for_each(|attachment| {
            let &Attachment::Private { network, subnet, address } = attachment else {
                is_public = true;
                return Some(());
            };
            let fits =
                |it: &Lease| Some(it.subnet.uuid) == subnet && address.is_none_or(|own| own == it.address);
            let lease = match (spare.iter().position(fits), subnet) {
                (Some(kept), _) => Some(spare.remove(kept)),
                (None, Some(subnet)) => {
                    new.push(self.lease(subnet, address)?);
                    new.last().copied()
                }
                (None, None) => None,
            };
            private.push(PrivateInterface { network, lease });
            Some(())
        });
        let public = connected.and_then(|()| match is_public && links.public.is_empty() {
            true => self.public.servers.allocate(),
            false => Some(links.public.clone()),
        });
        let unused = if public.is_some() { spare } else { new };
        unused.into_iter().for_each(|lease| self.release(lease));
        (links.public, links.private) = (public?, private);
        if !is_public {
            links.public.drain(..).for_each(|lease| self.public.servers.release(lease.address));
        }
        Some(())
    }

    fn lease(&mut self, subnet: Uuid, address: Option<IpAddr>) -> Option<Lease> {
        let subnet = &mut self.subnets[subnet];
        match address {
            Some(address) => {
                subnet.allocator.claim(address).then(|| Lease { address, subnet: subnet.reference() })
            }
            None => subnet.allocate(),
        }
    }

    fn release(&mut self, lease: Lease) {
        self.subnets[lease.subnet.uuid].allocator.release(lease.address);
        self.hosts.set(lease, None);
    }
}
