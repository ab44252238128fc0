//! The right outcome under one scenario's settings, as a provider works it out without the controller's help.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde_json::Value;

use super::settled::Assessment;
use super::traffic::{self, Place, Restriction};
use super::{Check, Exemption, Exemptions};
use crate::journal::{Event, View};
use crate::model::objects::{Node, Service};
use crate::model::{Port, ServiceName};

/// What is the controller's to look after.
pub trait Claims {
    /// Whether this Service is the controller's to serve.
    fn claims(&self, service: &Service) -> bool;
    /// Whether it is, and is not being deleted.
    fn serves(&self, service: &Service) -> bool {
        self.claims(service) && !service.metadata.is_deleting()
    }
    /// Whether it is not, but bears a finalizer that the controller has to lift.
    fn cleans_up_unclaimed(&self, service: &Service) -> bool;
    /// Whether Nodes join uninitialised, for the controller to finish.
    fn initialises_nodes(&self) -> bool;
    fn server_may_exist(&self, node: &Node, view: &View) -> bool;
}

/// What a Service may publish, and when that may change.
pub trait AddressRules {
    /// Whether Services share addresses and get ports instead. Its own checks then judge what they publish.
    fn gives_out_ports(&self) -> bool {
        false
    }
    fn selects_another_address(&self, before: &Service, after: &Service) -> bool;
    /// Whether a user gave the Service this very address, and so asks to share it with whoever has it.
    fn asks_for(&self, _service: &Service, _address: IpAddr) -> bool {
        false
    }
    /// Why a program beside the controller may have made the Service, as it was, lose what it showed.
    fn neighbours_cause(&self, _before: &Service, _now: &Service, _view: &View) -> Option<Exemption> {
        None
    }
    /// Whether the Service has just been made to name an address that another names too, and has given way.
    fn has_lost_a_clash(&self, _service: &Service, _view: &View) -> bool {
        false
    }
    /// The addresses that are lost when this resource is deleted.
    fn addresses_of(&self, collection: &str, resource: &Value) -> Vec<IpAddr>;
    /// Where clients arrive for a Service that publishes only a hostname.
    fn addresses_behind_hostname(&self, service: &Service, view: &View) -> Vec<IpAddr>;
    /// Where clients arrive for a Service, by what it publishes.
    fn dialled(&self, service: &Service, view: &View) -> Vec<IpAddr> {
        let mut addresses: Vec<IpAddr> = service.addresses().collect();
        if addresses.len() < service.ingress().len() {
            addresses.extend(self.addresses_behind_hostname(service, view));
        }
        addresses
    }
    fn is_public(&self, _address: IpAddr, _view: &View) -> bool {
        true
    }
}

/// Where a Service's traffic has to go.
pub trait TrafficRules {
    fn restriction(&self, service: &Service, view: &View) -> Restriction;
    /// Those of `nodes` that the Service allows as targets and that the provider can reach, ready or not.
    fn eligible<'a>(&self, service: &Service, nodes: Vec<&'a Node>, view: &View) -> Vec<&'a Node>;
    /// Whether the provider's API has no way to follow this edit without a gap in traffic.
    fn forces_gap(&self, _before: &Service, _after: &Service) -> bool {
        false
    }
    /// Whether a health check or an announcement of the user's own decides which nodes get the Service's traffic.
    fn leaves_routing_to_user(&self, _service: &Service, _view: &View) -> bool {
        false
    }
    /// Where a change of an object or a resource may change routes. `None` is anywhere.
    fn touched_by(&self, event: &Event, _before: &View) -> Option<Vec<Place>> {
        traffic::touched_by(event)
    }
    /// The port that clients dial to reach this port of the Service, if it has one.
    fn front_port(&self, _service: &Service, port: Port, _view: &View) -> Option<u16> {
        Some(port.number)
    }
}

pub trait Rules: Claims + AddressRules + TrafficRules + Send + Sync {
    /// The fields and annotations that the Service sets to no effect, which are worth a Warning.
    fn idle_settings(&self, _service: &Service, _view: &View) -> Vec<String> {
        Vec::new()
    }
    /// What else runs at each change, `foreign-untouched` for the cloud among it.
    fn own_checks(&self, exemptions: &Exemptions) -> Vec<Box<dyn Check>>;
    fn assess(&self, view: &View) -> Assessment;
    /// Called each time that the run has settled, for rules that compare with how things were.
    fn settled(&self, _view: &View) {}
    /// What the cloud holds for a Service, without ids or anything allocated, in a fixed order.
    fn outline(&self, view: &View) -> BTreeMap<ServiceName, Vec<String>>;
}
