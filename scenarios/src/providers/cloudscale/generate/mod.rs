//! What cloudscale adds to generated scenarios.

mod settings;

use serde_json::{Value, json};

pub use self::settings::is_setting;
use super::Cloudscale;
use super::wanted::PREFIX;
use crate::explore::{Draft, Generator, Setting, Topic};
use crate::model::{CloudAction, CloudStep, Count, Effect, Expect, Expectation, Scenario, Step, Timing};

const BALANCERS: &str = "load-balancers";
/// The variables that each take an address from the quota.
const ADDRESS_HOLDERS: [&str; 6] = ["spare", "second", "other-cluster", "their-ip", "ip4", "far-ip"];

impl Generator for Cloudscale {
    fn settings(&self) -> Vec<Setting> {
        settings::all()
    }

    fn variable(&self, name: &str, scenario: &Scenario) -> Option<Step> {
        let (collection, with) = match name {
            "server" => {
                let node = scenario.nodes.iter().find(|node| node.server && node.private_networks > 0)?;
                let (collection, matches) = ("servers".into(), json!({ "name": node.name }));
                let what = Expectation::Cloud { collection, matches, count: Count::AtLeastOne };
                return Some(Step::Expect(Expect {
                    what,
                    timing: Timing::default(),
                    save: Some(name.into()),
                }));
            }
            // Until a load balancer is found, this stands for a UUID that names none.
            "network" | "found" => {
                ("networks", json!({ "name": name, "zone": "rma1", "auto_create_ipv4_subnet": false }))
            }
            "subnet" => ("subnets", json!({ "network": "${network.uuid}", "cidr": "10.77.0.0/24" })),
            "ip4" => ("floating-ips", json!({ "ip_version": 4, "region": "rma" })),
            "ip6" => ("floating-ips", json!({ "ip_version": 6, "type": "global" })),
            "their-ip" => (
                "floating-ips",
                json!({ "ip_version": 4, "region": "rma", "load_balancer": "${other-cluster.uuid}" }),
            ),
            "far-ip" => ("floating-ips", json!({ "ip_version": 4, "region": "lpg" })),
            "spare" | "second" => (BALANCERS, balancer(name, json!({}))),
            "other-cluster" => {
                let uid = "00000000-0000-4000-8000-000000000003";
                (
                    BALANCERS,
                    balancer(
                        name,
                        json!({ "team": "other", "lbsim-cluster": uid, "lbsim-service-uid": uid }),
                    ),
                )
            }
            _ => return None,
        };
        let owner = "web".parse().ok().filter(|_| matches!(name, "spare" | "second"));
        let action = CloudAction::Create { with, owner };
        Some(Step::Cloud(CloudStep {
            collection: collection.into(),
            action,
            save: Some(name.into()),
            optional: false,
        }))
    }

    fn other_zones(&self) -> &'static [&'static str] {
        &["lpg1"]
    }

    fn servers(&self) -> Option<&'static str> {
        Some("servers")
    }

    fn useful_routes(&self) -> &'static [&'static str] {
        &[
            "GET /v1/load-balancers",
            "GET /v1/load-balancers",
            "POST /v1/load-balancers",
            "POST /v1/load-balancers",
            "POST /v1/load-balancers",
            "PATCH /v1/load-balancers/*",
            "DELETE /v1/load-balancers/*",
            "DELETE /v1/load-balancers/*",
            "GET /v1/load-balancers/pools",
            "POST /v1/load-balancers/pools",
            "PATCH /v1/load-balancers/pools/*",
            "DELETE /v1/load-balancers/pools/*",
            "GET /v1/load-balancers/pools/*/members",
            "POST /v1/load-balancers/pools/*/members",
            "PATCH /v1/load-balancers/pools/*/members/*",
            "DELETE /v1/load-balancers/pools/*/members/*",
            "GET /v1/load-balancers/listeners",
            "POST /v1/load-balancers/listeners",
            "PATCH /v1/load-balancers/listeners/*",
            "DELETE /v1/load-balancers/listeners/*",
            "GET /v1/load-balancers/health-monitors",
            "POST /v1/load-balancers/health-monitors",
            "PATCH /v1/load-balancers/health-monitors/*",
            "DELETE /v1/load-balancers/health-monitors/*",
            "GET /v1/floating-ips",
            "PATCH /v1/floating-ips/*",
            "GET /v1/servers",
            "GET /v1/servers/*",
        ]
    }

    fn lists(&self) -> &'static [&'static str] {
        &[
            "GET /v1/load-balancers",
            "GET /v1/load-balancers/pools",
            "GET /v1/load-balancers/pools/*/members",
            "GET /v1/load-balancers/listeners",
            "GET /v1/load-balancers/health-monitors",
            "GET /v1/floating-ips",
            "GET /v1/servers",
        ]
    }

    fn restrictions(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("k8s.cloudscale.ch/loadbalancer-listener-allowed-cidrs", r#"["198.51.100.0/25"]"#),
            ("k8s.cloudscale.ch/loadbalancer-vip-addresses", r#"[{"subnet": "${subnet.uuid}"}]"#),
        ]
    }

    fn allows(&self, _: Effect) -> bool {
        true
    }

    fn meddle(&self, draft: &mut Draft) {
        match draft.rng.between(0, 11) {
            0..=3 => drift_by_update(draft),
            4..=6 => drift_by_delete(draft),
            7 => {
                // A stranger's, perhaps under a name that a Service asks for.
                let with = balancer(draft.rng.pick(["shop", "by-hand"]), json!({ "team": "other" }));
                draft.attempt(BALANCERS, CloudAction::Create { with, owner: None }, None);
            }
            8 => add_port_by_hand(draft),
            9 => move_floating_ip(draft),
            10 => draft.attempt(
                "floating-ips",
                CloudAction::Delete { matches: json!({ "ip_version": 4 }) },
                None,
            ),
            _ => {
                // A manifest copied from a running Service.
                find_balancer(draft);
                draft.annotate(format!("{PREFIX}uuid"), "${found.uuid}");
            }
        }
    }

    fn finish(&self, draft: &mut Draft) {
        if draft.has(Topic::Cloud) && draft.rng.chance(0.2) {
            let taken = ADDRESS_HOLDERS.iter().filter(|variable| draft.has_saved(variable)).count();
            draft.scenario.cloud.address_quota = Some(taken + draft.rng.between(0, 2));
        }
    }
}

fn balancer(name: &str, tags: Value) -> Value {
    let mut body = json!({ "name": name, "flavor": "lb-standard", "zone": "rma1" });
    if tags != json!({}) {
        body["tags"] = tags;
    }
    body
}

/// Saves the oldest load balancer that is no stranger's as `found`, by an update that changes nothing.
fn find_balancer(draft: &mut Draft) {
    if draft.needs("found") {
        let action = CloudAction::Update { matches: json!({ "tags": { "team": null } }), with: json!({}) };
        draft.attempt(BALANCERS, action, Some("found"));
    }
}

fn drift_by_update(draft: &mut Draft) {
    let (collection, with) = draft.rng.pick([
        (BALANCERS, json!({ "name": "renamed" })),
        ("pools", json!({ "name": "renamed" })),
        ("members", json!({ "enabled": false })),
        ("members", json!({ "name": "renamed" })),
        ("listeners", json!({ "name": "renamed" })),
        ("listeners", json!({ "allowed_cidrs": ["198.51.100.0/24"] })),
        ("listeners", json!({ "allowed_cidrs": [], "timeout_client_data_ms": 7 })),
        ("listeners", json!({ "protocol_port": 8080 })),
        ("health-monitors", json!({ "delay_s": 9, "up_threshold": 1 })),
        ("health-monitors", json!({ "http": { "url_path": "/elsewhere", "host": "example.net" } })),
    ]);
    let matches = some_of(draft, collection);
    draft.attempt(collection, CloudAction::Update { matches, with }, None);
}

fn drift_by_delete(draft: &mut Draft) {
    let collection =
        draft.rng.pick([BALANCERS, BALANCERS, "pools", "members", "listeners", "health-monitors"]);
    let matches = some_of(draft, collection);
    draft.attempt(collection, CloudAction::Delete { matches }, None);
}

fn some_of(draft: &mut Draft, collection: &str) -> Value {
    let narrow = match collection {
        "listeners" => json!({ "protocol_port": 80 }),
        "pools" => json!({ "protocol": "tcp" }),
        "members" if draft.needs("server") => {
            json!({ "address": "${server.interfaces.1.addresses.0.address}" })
        }
        _ => json!({}),
    };
    draft.rng.pick([narrow, json!({})])
}

fn add_port_by_hand(draft: &mut Draft) {
    find_balancer(draft);
    let with = json!({ "name": "by-hand", "load_balancer": "${found.uuid}", "algorithm": "source_ip", "protocol": "tcp" });
    // If the pool is refused, `found` still names no pool, and so the listener is refused too.
    let has_listener = draft.rng.chance(0.7);
    draft.attempt("pools", CloudAction::Create { with, owner: None }, Some("found"));
    if has_listener {
        let port = draft.rng.pick([80, 443, 8443]);
        let with =
            json!({ "name": "by-hand", "pool": "${found.uuid}", "protocol": "tcp", "protocol_port": port });
        draft.attempt("listeners", CloudAction::Create { with, owner: None }, None);
    }
}

fn move_floating_ip(draft: &mut Draft) {
    let with = match draft.rng.chance(0.5) {
        true => json!({ "server": "${server.uuid}" }),
        false => {
            find_balancer(draft);
            json!({ "load_balancer": "${found.uuid}" })
        }
    };
    draft.attempt("floating-ips", CloudAction::Update { matches: json!({}), with }, None);
}
