//! What the settled checks look at, and the words that they share.

use std::fmt::Display;
use std::sync::Arc;

use super::history::History;
use super::inventory::Inventory;
use super::settings::Settings;
use crate::checks::explained::{Cause, Reason, Trouble};
use crate::journal::{Origin, View};
use crate::model::checks::{NO_LEAK, SERVED};
use crate::model::objects::Service;
use crate::model::{Violation, text};

pub struct Audit<'a> {
    pub view: &'a View,
    pub settings: &'a Settings,
    pub history: &'a History,
    pub cloud: Inventory,
    /// The live Services that need an address or a load balancer.
    pub services: Vec<&'a Arc<Service>>,
    pub cluster_tag: String,
}

impl<'a> Audit<'a> {
    pub fn new(view: &'a View, history: &'a History, services: Vec<&'a Arc<Service>>) -> Self {
        let system =
            view.objects("Namespace").find(|namespace| namespace["metadata"]["name"] == "kube-system");
        let uid = system.map_or("", |system| text(&system["metadata"]["uid"]));
        // Controllers of different classes share a cluster, and must not collect what the others made.
        let class = history.settings.class.iter().map(|class| format!("/{class}"));
        let cluster_tag = format!("cluster={uid}{}", String::from_iter(class));
        Self {
            view,
            settings: &history.settings,
            history,
            cloud: Inventory::read(view),
            services,
            cluster_tag,
        }
    }

    /// No session can be opened meanwhile. A controller that asks for such a review has only itself to blame.
    pub fn is_bgp_under_review(&self) -> bool {
        let mut configs = self.view.resources("bgp-configs");
        configs.any(|config| config.origin != Origin::Controller && config.value["status"] == "requested")
    }

    /// Whether nothing in the project has this address.
    pub fn is_lost(&self, address: std::net::IpAddr) -> bool {
        self.cloud.reservation_of(address).is_none()
            && !self.cloud.balancers.values().any(|own| own.ips.contains(&address))
    }

    pub fn is_quota_used_up(&self) -> bool {
        self.settings.address_quota.is_some_and(|quota| self.cloud.addresses_held() >= quota)
    }
}

pub fn trouble(service: &Arc<Service>, reason: Reason, cause: Cause) -> Trouble {
    Trouble { service: service.clone(), reason, cause }
}

pub fn quota() -> Reason {
    Reason::new("the project's address quota is used up", ["quota"])
}

pub fn unserved(service: &Service, expected: impl Display, found: impl Display) -> Violation {
    Violation::new(SERVED, format_args!("service {} has {expected}", service.name()), found)
        .about(&service.metadata.name)
}

pub fn leak(kind: &str, name: &str) -> Violation {
    Violation::new(
        NO_LEAK,
        format_args!("each {kind} serves a live Service"),
        format_args!("{name} serves none"),
    )
    .about(name)
}
