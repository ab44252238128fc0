//! How a server and its interfaces look on the wire.

use std::net::IpAddr;

use serde::Serialize;

use super::Server;
use crate::providers::cloudscale::addresses::{self, Lease, SubnetStub};
use crate::providers::cloudscale::resource::{Meta, Resource, Stub, View};
use crate::providers::cloudscale::state::State;

/// Lists that the fake does not model are empty.
#[derive(Default, Serialize)]
struct Derived<'a> {
    status: &'static str,
    interfaces: Vec<Interface<'a>>,
    volumes: [(); 0],
    ssh_fingerprints: [(); 0],
    ssh_host_keys: [(); 0],
    anti_affinity_with: [(); 0],
    server_groups: [(); 0],
}

#[derive(Serialize)]
struct Interface<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    network: Stub<'a>,
    addresses: Vec<Address>,
}

#[derive(Serialize)]
struct Address {
    version: u8,
    address: IpAddr,
    prefix_length: u8,
    gateway: Option<IpAddr>,
    reverse_ptr: Option<String>,
    subnet: SubnetStub,
}

impl Address {
    fn new(Lease { address, subnet }: Lease, gateway: Option<IpAddr>, origin: &str) -> Self {
        let (version, prefix_length) = (addresses::version(address), subnet.cidr.prefix_len());
        Self { version, address, prefix_length, gateway, reverse_ptr: None, subnet: subnet.stub(origin) }
    }
}

impl Resource for Server {
    const COLLECTION: &'static str = "servers";

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn view(&self, state: &State, origin: &str) -> impl Serialize {
        let public_address = |lease: &Lease| Address::new(*lease, Some(lease.subnet.first_host()), origin);
        let private_address =
            |lease: &Lease| Address::new(*lease, state.subnets[lease.subnet.uuid].gateway_address, origin);
        let uuid = state.public.network_id;
        let public = (!self.links.public.is_empty()).then(|| Interface {
            kind: "public",
            network: Stub { href: format!("{origin}/v1/networks/{uuid}"), uuid, name: "public" },
            addresses: self.links.public.iter().map(public_address).collect(),
        });
        let private = self.links.private.iter().map(|interface| Interface {
            kind: "private",
            network: state.networks[interface.network].stub(origin),
            addresses: interface.lease.iter().map(private_address).collect(),
        });
        let status = if self.running { "running" } else { "stopped" };
        let interfaces = public.into_iter().chain(private).collect();
        View::new(self, origin, Derived { status, interfaces, ..Derived::default() })
    }
}
