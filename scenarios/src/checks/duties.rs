//! What a cloud controller manager is responsible for, read from its command line.

use crate::model::objects::{Service, go_bool};
use crate::model::{flag_value, flag_values};

pub const STANDARD_FINALIZER: &str = "service.kubernetes.io/load-balancer-cleanup";

#[derive(Clone)]
pub struct Duties {
    pub serves_services: bool,
    pub class: Option<String>,
    pub initialises_nodes: bool,
    pub retires_nodes: bool,
}

impl Duties {
    /// As pflag and k8s.io/controller-manager define it: a list flag adds up over its repeats, the last boolean counts,
    /// and the first mention of a controller decides.
    pub fn read(args: &[String]) -> Self {
        let class = flag_value(args, "load-balancer-class").filter(|class| !class.is_empty());
        let switch = |arg: &String| match arg.trim_start_matches('-').strip_prefix("dry-run")? {
            "" => Some(true),
            rest => go_bool(rest.strip_prefix('=')?),
        };
        let is_dry = args.iter().rev().find_map(switch) == Some(true);
        let mut listed: Vec<&str> =
            flag_values(args, "controllers").flat_map(|list| list.split(',')).collect();
        if listed.is_empty() {
            // One with a class runs beside another controller, and leaves the Nodes to that.
            listed.push(if class.is_some() { "service" } else { "*" });
        }
        let runs = |names: [&str; 2]| {
            let mention = listed.iter().find(|item| names.contains(&item.trim_start_matches('-')));
            !is_dry && mention.map_or(listed.contains(&"*"), |item| !item.starts_with('-'))
        };
        Self {
            serves_services: runs(["service-lb-controller", "service"]),
            class: class.map(String::from),
            initialises_nodes: runs(["cloud-node-controller", "cloud-node"]),
            retires_nodes: runs(["cloud-node-lifecycle-controller", "cloud-node-lifecycle"]),
        }
    }

    pub fn claims(&self, service: &Service) -> bool {
        self.serves_services && service.is_load_balancer() && service.spec.load_balancer_class == self.class
    }

    /// A LoadBalancer of another class may bear the standard finalizer for its own controller's sake.
    pub fn cleans_up_unclaimed(&self, service: &Service) -> bool {
        self.serves_services
            && self.class.is_none()
            && !service.is_load_balancer()
            && service.metadata.finalizers.iter().any(|finalizer| finalizer == STANDARD_FINALIZER)
    }
}
