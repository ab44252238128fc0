//! The nodes' machines, and the addresses that lead to them.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::model::cloud::{Server, ServerError, ServerSpec};
use crate::model::layout::Layout;

const PUBLIC: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 0);
const PRIVATE: Ipv4Addr = Ipv4Addr::new(198, 19, 0, 0);
const NAMED: Ipv6Addr = Ipv6Addr::new(0x2001, 0xdb8, 0xd45, 0, 0, 0, 0, 0);

/// An IP address, with or without brackets. A DNS name resolves to a documentation address of its own.
pub fn address_of(host: &str) -> IpAddr {
    host.trim_matches(['[', ']']).parse().unwrap_or_else(|_| {
        let mix = |hash: u64, byte: u8| {
            (hash ^ u64::from(byte.to_ascii_lowercase())).wrapping_mul(0x0100_0000_01b3)
        };
        let hash = host.trim_end_matches('.').bytes().fold(0xcbf2_9ce4_8422_2325, mix);
        Ipv6Addr::from_bits(NAMED.to_bits() | u128::from(hash)).into()
    })
}

#[derive(Default)]
pub struct Hosts {
    added: u16,
    /// By id.
    machines: BTreeMap<String, Machine>,
    /// The id of the machine at each address.
    addresses: BTreeMap<IpAddr, String>,
    /// By node name, the id of its latest machine.
    ids: BTreeMap<String, String>,
}

struct Machine {
    node: String,
    is_running: bool,
}

impl Hosts {
    pub fn add(&mut self, spec: &ServerSpec) -> Result<Server, ServerError> {
        self.added = self.added.checked_add(1).ok_or(ServerError::OutOfAddresses)?;
        let within =
            |network: Ipv4Addr| IpAddr::from(Ipv4Addr::from_bits(network.to_bits() + u32::from(self.added)));
        let (public_ip, private_ip) = (within(PUBLIC), (spec.private_networks > 0).then(|| within(PRIVATE)));
        let id = format!("machine-{}", self.added);
        self.machines.insert(id.clone(), Machine { node: spec.name.clone(), is_running: true });
        self.ids.insert(spec.name.clone(), id.clone());
        self.addresses.extend(private_ip.into_iter().chain([public_ip]).map(|address| (address, id.clone())));
        Ok(Server { id, public_ip, private_ip })
    }

    pub fn alias(&mut self, node: &str, address: IpAddr) {
        self.addresses.extend(self.ids.get(node).map(|id| (address, id.clone())));
    }

    pub fn set_running(&mut self, id: &str, is_running: bool) -> Result<(), ServerError> {
        self.machines.get_mut(id).ok_or_else(|| ServerError::UnknownServer(id.into()))?.is_running =
            is_running;
        Ok(())
    }

    pub fn remove(&mut self, id: &str) -> Result<(), ServerError> {
        self.machines.remove(id).map(drop).ok_or_else(|| ServerError::UnknownServer(id.into()))
    }

    pub fn runs(&self, node: &str) -> bool {
        self.ids.get(node).and_then(|id| self.machines.get(id)).is_some_and(|machine| machine.is_running)
    }

    pub fn lay_out(&self, layout: &mut Layout) {
        for (address, id) in &self.addresses {
            self.machines
                .get(id)
                .into_iter()
                .for_each(|own| layout.add_machine(&own.node, own.is_running, [*address]));
        }
    }

    /// As [`address_of`], but a node's name resolves to its first IPv4 address.
    pub fn resolve(&self, host: &str) -> IpAddr {
        let (address, is_name) = (address_of(host), host.trim_matches(['[', ']']).parse::<IpAddr>().is_err());
        let id = self.addresses.get(&address).filter(|_| is_name);
        self.addresses.iter().find(|(_, own)| Some(*own) == id).map_or(address, |(own, _)| *own)
    }

    /// Whether a machine has the address, running or not.
    pub fn has(&self, address: IpAddr) -> bool {
        self.addresses.get(&address).is_some_and(|id| self.machines.contains_key(id))
    }

    /// The name of the node.
    pub fn running_at(&self, address: IpAddr) -> Option<&str> {
        let machine = self.machines.get(self.addresses.get(&address)?)?;
        machine.is_running.then_some(&machine.node)
    }
}
