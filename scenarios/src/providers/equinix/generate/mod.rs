//! What Equinix Metal adds to generated scenarios. Each seed draws one mode, and perhaps a control plane manager.

mod balancers;
mod elastic;
mod metallb;

use serde_json::{Value, json};

use super::Equinix;
use super::settings::{
    ADDRESS_ANNOTATIONS, FACILITY_ANNOTATION, KUBE_VIP_ANNOTATION, METRO_ANNOTATION, Mode, POOL_ANNOTATIONS,
    Settings,
};
use crate::explore::{Draft, Generator, Setting, Topic};
use crate::model::{CloudAction, CloudStep, Effect, Scenario, Step};
use crate::providers::equinix::options;

const ENDPOINT_TAG: &str = "control-plane";
const CONTROL_PLANE_BALANCER: &str = "loadbal-control-plane-0000001";
/// The variables that each take an address from the quota.
const ADDRESS_HOLDERS: [&str; 7] =
    ["mine", "found", "endpoint", "other-cluster", "namesake", "stranger", "front"];
/// No fake hands this one out before it has run through 249 others.
const UNRESERVED: &str = "198.51.100.251";

impl Generator for Equinix {
    fn begin(&self, draft: &mut Draft) {
        let crds = "metallb:///?crdConfiguration=true";
        let modes = ["metallb:///", "metallb:///lb/pools", crds, crds, "kube-vip://", "empty://", "packet"];
        match if draft.rng.chance(0.3) { "emlb:///da" } else { draft.rng.pick(modes) } {
            "packet" => set(draft, "PACKET_LB_CONFIGMAP", "metallb-system:config"),
            mode => set(draft, "METAL_LOAD_BALANCER", mode),
        }
        let options = [
            ("METAL_BGP_NODE_SELECTOR", "pool!=b"),
            ("METAL_LOCAL_ASN", "65010"),
            ("METAL_BGP_PASS", "Secret12345"),
        ];
        for (name, value) in options {
            if draft.has(Topic::Settings) && draft.rng.chance(0.25) {
                set(draft, name, value);
            }
        }
        if draft.has(Topic::Settings) && draft.rng.chance(0.25) {
            draft.scenario.cloud.options.insert(options::MAX_PREFIX, draft.rng.between(1, 3).into());
        }
        if draft.has(Topic::Settings) && draft.rng.chance(0.05) {
            draft.scenario.cloud.options.insert(options::BGP_UNDER_REVIEW, true.into());
        }
        if matches!(Settings::read(&draft.scenario).mode, Mode::Resources { .. }) {
            let backend = draft.rng.pick([None, Some(options::OLD_FRR), Some(options::NATIVE)]);
            draft.scenario.cloud.options.extend(backend.map(|word| (options::METALLB_BACKEND, word.into())));
        }
        // The mirror has no class, so it is not for a controller that has one.
        if draft.scenario.controller.args.is_empty() && draft.rng.chance(0.3) {
            manage_control_plane(draft);
        }
    }

    fn settings(&self) -> Vec<Setting> {
        let setting = |key: &str, valid, invalid| Setting { key: key.into(), valid, invalid };
        vec![
            setting(METRO_ANNOTATION, &["da", "DA", "ny", ""], &["atlantis"]),
            setting(FACILITY_ANNOTATION, &["dfw2", "sv15"], &["nowhere1"]),
            setting(
                ADDRESS_ANNOTATIONS[0],
                &["${mine.address}", UNRESERVED],
                &["x", "192.0.2.9,2001:db8::9"],
            ),
            setting("metallb.io/allow-shared-ip", &["key", "key", "other"], &[""]),
            setting(POOL_ANNOTATIONS[0], &["office"], &["nowhere"]),
            setting(KUBE_VIP_ANNOTATION, &["${mine.address}"], &["x"]),
        ]
    }

    fn variable(&self, name: &str, _: &Scenario) -> Option<Step> {
        let (collection, with) = match name {
            // Until an address or a load balancer of the controller's is found, these stand for someone else's.
            "mine" | "found" => ("ips", elastic::reservation(&["team=other"])),
            "stranger" => ("load-balancers", json!({ "name": "stranger", "metro": "da" })),
            "endpoint" => ("ips", elastic::reservation(&[ENDPOINT_TAG])),
            "other-cluster" => ("ips", elastic::of_another_cluster()),
            "namesake" => ("load-balancers", balancers::of_another_cluster()),
            "front" => {
                ("load-balancers", json!({ "id": CONTROL_PLANE_BALANCER, "name": "front", "metro": "da" }))
            }
            "pool" => ("pools", json!({ "name": "by-hand", "protocol": "tcp" })),
            _ => return None,
        };
        let action = CloudAction::Create { with, owner: None };
        let save = Some(name.into());
        Some(Step::Cloud(CloudStep { collection: collection.into(), action, save, optional: false }))
    }

    fn other_zones(&self) -> &'static [&'static str] {
        &["dfw2", "ny"]
    }

    fn servers(&self) -> Option<&'static str> {
        Some("devices")
    }

    fn server_name(&self) -> &'static str {
        "hostname"
    }

    fn useful_routes(&self) -> &'static [&'static str] {
        &[
            "GET /metal/v1/projects/*/ips",
            "GET /metal/v1/projects/*/ips",
            "POST /metal/v1/projects/*/ips",
            "POST /metal/v1/projects/*/ips",
            "POST /metal/v1/projects/*/ips",
            "PATCH /metal/v1/ips/*",
            "DELETE /metal/v1/ips/*",
            "DELETE /metal/v1/ips/*",
            "GET /metal/v1/projects/*/devices",
            "GET /metal/v1/devices/*",
            "POST /metal/v1/devices/*/ips",
            "GET /metal/v1/projects/*/bgp-config",
            "POST /metal/v1/projects/*/bgp-configs",
            "POST /metal/v1/devices/*/bgp/sessions",
            "GET /metal/v1/devices/*/bgp/neighbors",
            "GET /healthz",
            "POST /api-keys/exchange",
            "GET /v1/projects/*/loadbalancers",
            "POST /v1/projects/*/loadbalancers",
            "POST /v1/projects/*/loadbalancers",
            "PATCH /v1/loadbalancers/*",
            "DELETE /v1/loadbalancers/*",
            "POST /v1/loadbalancers/*/ports",
            "DELETE /v1/loadbalancers/ports/*",
            "GET /v1/projects/*/loadbalancers/pools",
            "POST /v1/projects/*/loadbalancers/pools",
            "DELETE /v1/loadbalancers/pools/*",
            "POST /v1/loadbalancers/pools/*/origins",
            "DELETE /v1/loadbalancers/pools/origins/*",
        ]
    }

    fn lists(&self) -> &'static [&'static str] {
        &[
            "GET /metal/v1/projects/*/ips",
            "GET /metal/v1/projects/*/devices",
            "GET /metal/v1/devices/*/bgp/neighbors",
            "GET /v1/projects/*/loadbalancers",
            "GET /v1/projects/*/loadbalancers/pools",
        ]
    }

    fn kubernetes_routes(&self) -> &'static [&'static str] {
        &[
            "GET /api/v1/namespaces/*",
            "GET /api/v1/namespaces/*/configmaps",
            "GET /apis/metallb.io/**",
            "WRITE /api/v1/namespaces/*/configmaps/*",
            "WRITE /api/v1/namespaces/*/endpoints/*",
            "WRITE /apis/metallb.io/*/namespaces/*/ipaddresspools/**",
            "WRITE /apis/metallb.io/*/namespaces/*/bgppeers/**",
            "WRITE /apis/metallb.io/*/namespaces/*/bgpadvertisements/**",
        ]
    }

    fn allows(&self, _: Effect) -> bool {
        true
    }

    fn meddle(&self, draft: &mut Draft) {
        let settings = Settings::read(&draft.scenario);
        match &settings.mode {
            _ if settings.eip_tag.is_some() && draft.rng.chance(0.25) => elastic::disturb_endpoint(draft),
            Mode::Managed { .. } => balancers::meddle(draft),
            Mode::ConfigMap { namespace, name } if draft.rng.chance(0.3) => {
                metallb::edit_config_map(draft, namespace, name)
            }
            Mode::Resources { namespace } if draft.rng.chance(0.3) => {
                metallb::edit_resources(draft, namespace)
            }
            _ => elastic::meddle(draft, &settings),
        }
    }

    fn finish(&self, draft: &mut Draft) {
        if draft.has(Topic::Cloud) && draft.rng.chance(0.2) {
            let taken = ADDRESS_HOLDERS.iter().filter(|variable| draft.has_saved(variable)).count();
            draft.scenario.cloud.address_quota = Some(taken + draft.rng.between(0, 2));
        }
    }
}

fn manage_control_plane(draft: &mut Draft) {
    draft.scenario.nodes.iter_mut().for_each(|node| node.control_plane = true);
    let is_managed = matches!(Settings::read(&draft.scenario).mode, Mode::Managed { .. });
    if is_managed && draft.rng.chance(0.7) {
        set(draft, "METAL_LOAD_BALANCER_ID", CONTROL_PLANE_BALANCER);
        draft.needs("front");
    } else {
        set(draft, "METAL_EIP_TAG", ENDPOINT_TAG);
        draft.needs("endpoint");
    }
    for (name, value) in [("METAL_API_SERVER_PORT", "8443"), ("METAL_EIP_HEALTH_CHECK_USE_HOST_IP", "true")] {
        if draft.rng.chance(0.3) {
            set(draft, name, value);
        }
    }
}

fn set(draft: &mut Draft, name: &str, value: &str) {
    draft.scenario.controller.env.insert(name.into(), value.into());
}

/// Saves the oldest match, if there is one, by an update that changes nothing.
fn find(draft: &mut Draft, collection: &str, matches: Value, variable: &str) {
    if draft.needs(variable) {
        draft.attempt(collection, CloudAction::Update { matches, with: json!({}) }, Some(variable));
    }
}
