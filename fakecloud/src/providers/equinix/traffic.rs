//! Where a new connection would go.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::lbaas::balancers::Balancer;
use super::metal::devices::Power;
use super::peering::Peering;
use super::speakers::{Inventory, ServicePort};
use super::state::State;
use crate::model::cloud::{Connection, Forward, Protocol, Route};
use crate::model::layout::{Frontend, Layout};
use crate::model::network::{Port, show};

type Delivery = Result<(String, u16), String>;

impl State {
    pub fn route(&self, Connection { from, to, port, protocol }: Connection) -> Route {
        let (port, mut peering) = ((port, protocol), self.peering.lock());
        let mut route = Route::default();
        let deliveries =
            if let Some(balancer) = self.balancer_ids.get(&to).and_then(|id| self.balancers.get(id)) {
                self.through_balancer(balancer, port, peering.speakers.cluster(), &mut route.gone)
            } else if self.assignment_covering(to).is_some() {
                Ok(vec![self.through_assignment(from, to, port, peering.speakers.cluster())])
            } else {
                self.through_bgp(from, to, port, &mut peering)
            };
        for delivery in deliveries.unwrap_or_else(|why| vec![Err(why)]) {
            match delivery {
                Ok(served) => drop(route.served.insert(served)),
                Err(why) => route.failures.push(why),
            }
        }
        self.network.with_losses(route, protocol)
    }

    pub fn forwards(&self, at: Option<IpAddr>) -> BTreeSet<Forward> {
        let is_asked = |address: &IpAddr| at.is_none_or(|at| at == *address);
        let mut forwards = self.peering.lock().speakers.cluster().forwards(is_asked);
        for (&address, id) in self.balancer_ids.iter().filter(|(address, _)| is_asked(address)) {
            for listener in self.balancers.get(id).into_iter().flat_map(|own| self.ports.each(&own.ports)) {
                for pool in self.pools.each(&listener.pools) {
                    let (port, protocol) = (listener.number.get(), pool.protocol);
                    let node_ports = self.origins.each(&pool.origins).map(|origin| origin.port.get());
                    forwards.extend(node_ports.map(|node_port| Forward {
                        address,
                        port,
                        protocol,
                        node_port,
                    }));
                }
            }
        }
        forwards
    }

    /// An Elastic IP that is only announced is left out, as no real router or speaker runs.
    pub fn layout(&self) -> Layout {
        let mut layout = Layout::default();
        for assignment in self.assignments.iter() {
            let Some(device) = self.devices.get(&assignment.device) else { continue };
            layout.add_machine(&device.hostname, device.power == Power::Active, [assignment.address.addr()]);
        }
        for (&address, id) in &self.balancer_ids {
            let balancer = self.balancers.get(id).filter(|balancer| balancer.is_provisioned);
            for listener in balancer.into_iter().flat_map(|own| self.ports.each(&own.ports)) {
                for protocol in [Protocol::Tcp, Protocol::Udp] {
                    let pools = self.pools.each(&listener.pools).filter(|pool| pool.protocol == protocol);
                    let origins =
                        pools.flat_map(|pool| self.origins.each(&pool.origins)).filter(|it| it.is_active);
                    let targets = origins.map(|origin| (origin.target, origin.port.get()).into());
                    let frontend =
                        Frontend::plain((address, listener.number.get()).into(), protocol, targets);
                    layout.frontends.extend(Some(frontend).filter(|own| !own.pool.targets.is_empty()));
                }
            }
        }
        layout
    }

    pub fn running_node_at(&self, address: IpAddr) -> Result<&str, String> {
        let device = self.assignment_covering(address).and_then(|it| self.devices.get(&it.device));
        match device.ok_or_else(|| format!("no device has the address {address}"))? {
            device if device.power == Power::Active => Ok(&device.hostname),
            device => Err(format!("{} is not running", device.hostname)),
        }
    }

    /// There are no health checks, so every active origin is tried.
    fn through_balancer(
        &self,
        balancer: &Balancer,
        port: Port,
        cluster: &Inventory,
        gone: &mut Vec<String>,
    ) -> Result<Vec<Delivery>, String> {
        let (name, shown) = (&balancer.name, show(port));
        if !balancer.is_provisioned {
            return Err(format!("load balancer {name} is still being provisioned"));
        }
        let listener = self.port_on(balancer, port.0);
        let listener = listener.ok_or_else(|| format!("load balancer {name} has no port {}", port.0))?;
        let pools = self.pools.each(&listener.pools).filter(|pool| pool.protocol == port.1);
        let origins = pools.flat_map(|pool| self.origins.each(&pool.origins)).filter(|it| it.is_active);
        let deliveries = Vec::from_iter(origins.map(|origin| {
            if self.assignment_covering(origin.target.into()).is_none() {
                gone.push(origin.target.to_string());
            }
            let node = self.running_node_at(origin.target.into());
            node.and_then(|node| self.arrive(node, (origin.port.get(), port.1), cluster))
                .map_err(|why| format!("origin {}:{} is active, but {why}", origin.target, origin.port))
        }));
        if deliveries.is_empty() {
            return Err(format!("load balancer {name} has no active origin for {shown}"));
        }
        Ok(deliveries)
    }

    fn through_assignment(&self, from: IpAddr, address: IpAddr, port: Port, cluster: &Inventory) -> Delivery {
        let node = self.running_node_at(address)?;
        match cluster.proxied_at(address, port) {
            Some(service_port) => {
                service_port.admit(from)?;
                self.enter_service(node, service_port, cluster)
            }
            None => self.arrive(node, port, cluster),
        }
    }

    /// A speaker that is down or has no pod to send to withdraws its route, so such a node is no failure.
    fn through_bgp(
        &self,
        from: IpAddr,
        address: IpAddr,
        port: Port,
        peering: &mut Peering,
    ) -> Result<Vec<Delivery>, String> {
        let reservation = self.elastic_covering(address);
        let reservation =
            reservation.ok_or_else(|| format!("no load balancer or reservation has {address}"))?;
        let unannounced = |why: String| format!("no node announces {address}: {why}");
        let offers = peering.offers(address).map_err(unannounced)?;
        let service_port = peering.speakers.port_at(address, port)?;
        service_port.admit(from)?;
        let deliveries = offers.into_iter().map(|(node, offer)| {
            if !reservation.reaches(offer?) {
                return Err(format!("{node} is in another metro"));
            }
            self.enter_service(&node, service_port, peering.speakers.cluster())
        });
        let (served, withheld): (Vec<_>, Vec<_>) = deliveries.partition(Result::is_ok);
        if served.is_empty() {
            return Err(unannounced(Vec::from_iter(withheld.into_iter().filter_map(Result::err)).join("; ")));
        }
        Ok(served)
    }

    /// Only a node port tells where the pods are. Without one, any node that is up serves.
    fn enter_service(&self, node: &str, service_port: &ServicePort, cluster: &Inventory) -> Delivery {
        match service_port.node_port {
            Some(node_port) => self.arrive(node, (node_port, service_port.port.1), cluster),
            None if self.network.is_up(node) => Ok((node.to_owned(), service_port.port.0)),
            None => Err(format!("{node} is down")),
        }
    }

    /// The network knows only pods, and not API servers or the Services that are given endpoints by hand.
    fn arrive(&self, node: &str, port: Port, cluster: &Inventory) -> Delivery {
        self.network.deliver(node, port).or_else(|why| {
            let is_api_server =
                port == (cluster.api_server_port(), Protocol::Tcp) && cluster.is_control_plane(node);
            let is_open =
                self.network.is_up(node) && (is_api_server || cluster.has_own_endpoints_behind(port));
            if is_open { Ok((node.to_owned(), port.0)) } else { Err(why) }
        })
    }
}
