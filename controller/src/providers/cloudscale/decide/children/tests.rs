use serde_json::json;

use super::*;
use crate::providers::cloudscale::desired::keys;
use crate::providers::cloudscale::desired::tests::service;
use crate::providers::cloudscale::wire::Pool;

/// A load balancer's children, to which plans are applied. A deleted one lingers until the next round.
#[derive(Default)]
struct Model {
    children: Children,
    serial: u128,
    /// How the actions that the API refuses begin.
    refused: Option<&'static str>,
}

/// These are selected, of five Nodes.
fn nodes(hosts: &[u8]) -> Targets {
    let target = |host: &u8| Target { address: [10, 0, 0, *host].into(), subnet: Uuid::nil() };
    Targets { wanted: Some(hosts.iter().map(target).collect()), ..unusable() }
}

fn unusable() -> Targets {
    Targets { wanted: None, alive: (1..=5).map(|host| [10, 0, 0, host].into()).collect() }
}

/// Without the pool, where that is only there to tell actions apart.
fn text(action: &Action) -> String {
    let text = action.to_string();
    let Some((head, tail)) = text.split_once(" in ") else { return text };
    format!("{head}{}", tail.find(' ').map_or("", |end| &tail[end..]))
}

fn port(name: &str, protocol: &str, port: u16, node_port: u16) -> Value {
    json!({"name": name, "protocol": protocol, "port": port, "nodePort": node_port})
}

fn local() -> Value {
    json!({"externalTrafficPolicy": "Local", "healthCheckNodePort": 31000})
}

impl Model {
    fn serving(annotations: &[(&str, &str)], spec: Value) -> Self {
        let mut model = Self::default();
        model.rounds(annotations, spec, &nodes(&[1, 2]));
        model
    }

    fn plan(&self, settings: &Settings, targets: &Targets, deleted: &BTreeMap<Uuid, Instant>) -> Changes {
        let is_refused =
            &|action: &Action| self.refused.is_some_and(|start| action.to_string().starts_with(start));
        Situation {
            settings,
            targets,
            children: &self.children,
            deleted,
            patient: true,
            closed: false,
            is_refused,
        }
        .plan()
    }

    /// The actions of each plan, until one is not waiting.
    fn rounds(&mut self, annotations: &[(&str, &str)], spec: Value, targets: &Targets) -> Vec<String> {
        let settings = Settings::parse(&service(annotations, spec));
        let mut rounds = Vec::new();
        for _ in 0..10 {
            let (plan, mut deleted) = (self.plan(&settings, targets, &BTreeMap::new()), BTreeMap::new());
            rounds.push(plan.actions.iter().map(text).collect::<Vec<_>>().join(", "));
            plan.actions.into_iter().for_each(|action| self.apply(action, &mut deleted));
            if plan.waiting && !deleted.is_empty() {
                let meanwhile = self.plan(&settings, targets, &deleted).actions;
                assert!(meanwhile.iter().all(|action| matches!(action, Action::Patch(..))), "{meanwhile:?}");
            }
            self.expire(&deleted);
            if !plan.waiting {
                return rounds;
            }
        }
        panic!("no end to {rounds:?}");
    }

    fn apply(&mut self, action: Action, deleted: &mut BTreeMap<Uuid, Instant>) {
        match action {
            Action::CreatePool(body) => {
                let pool: Pool = self.reply(body, Uuid::nil());
                self.children
                    .backends
                    .insert(pool.uuid, Backend { pool, members: Vec::new(), monitor: None });
            }
            Action::CreateMember(pool, member) => {
                let member = self.reply(json!(member), Uuid::nil());
                self.backend(&pool).members.push(member);
            }
            Action::CreateMonitor(pool, body) => {
                let monitor = self.reply(body, Uuid::nil());
                self.backend(&pool).monitor = Some(monitor);
            }
            Action::CreateListener(pool, body) => {
                let pool = self.backend(&pool).pool.uuid;
                let listener = self.reply(body, pool);
                self.children.listeners.push(listener);
            }
            Action::Delete(subject) | Action::Close(subject) => {
                deleted.insert(subject.id, Instant::now());
            }
            _ => {}
        }
    }

    fn backend(&mut self, pool: &PoolRef) -> &mut Backend {
        let id = pool.id.or(self.children.backends.keys().last().copied());
        self.children.backends.get_mut(&id.unwrap()).unwrap()
    }

    fn reply<T: serde::de::DeserializeOwned>(&mut self, mut body: Value, parent: Uuid) -> T {
        self.serial += 1;
        body["uuid"] = json!(Uuid::from_u128(self.serial));
        (body["enabled"], body["monitor_status"]) = (json!(true), json!("up"));
        for stub in ["pool", "load_balancer", "subnet"] {
            body[stub] = json!({"uuid": parent});
        }
        serde_json::from_value(body).unwrap()
    }

    fn expire(&mut self, deleted: &BTreeMap<Uuid, Instant>) {
        let stays = |id| !deleted.contains_key(&id);
        self.children.listeners.retain(|one| stays(one.uuid) && one.pool.is_none_or(|pool| stays(pool.uuid)));
        self.children.backends.retain(|pool, _| stays(*pool));
        for backend in self.children.backends.values_mut() {
            backend.members.retain(|member| stays(member.uuid));
            backend.monitor.take_if(|monitor| !stays(monitor.uuid));
        }
    }
}

const BUILD: &str =
    "create pool tcp/a, create member 10.0.0.1:30080, create member 10.0.0.2:30080, create monitor tcp";

#[test]
fn a_port_is_built_listener_last_and_then_left_alone() {
    let mut model = Model::default();
    assert_eq!(model.rounds(&[], json!({}), &nodes(&[1, 2])), [format!("{BUILD}, create listener tcp/80")]);
    assert_eq!(model.rounds(&[], json!({}), &nodes(&[1, 2])), [""]);
}

#[test]
fn a_renamed_port_keeps_its_pool_and_gains_members_before_losing_any() {
    let spec = json!({"ports": [port("b", "TCP", 80, 30081)]});
    assert_eq!(
        Model::serving(&[], json!({})).rounds(&[], spec, &nodes(&[1])),
        ["set name of pool tcp/a to \"tcp/b\", create member 10.0.0.1:30081, \
          delete member 10.0.0.1:30080, delete member 10.0.0.2:30080"],
    );
}

#[test]
fn a_new_algorithm_gets_a_whole_pool_before_the_old_one_goes() {
    let rounds = Model::serving(&[], json!({})).rounds(
        &[(keys::POOL_ALGORITHM, "source_ip")],
        json!({}),
        &nodes(&[1, 2]),
    );
    assert_eq!(rounds, [BUILD, "delete pool tcp/a", "create listener tcp/80"]);
}

#[test]
fn the_last_working_members_stay_until_a_new_one_is_up() {
    assert_eq!(
        Model::serving(&[], json!({})).rounds(&[], json!({}), &nodes(&[3])),
        ["create member 10.0.0.3:30080", "delete member 10.0.0.1:30080, delete member 10.0.0.2:30080"],
    );
}

#[test]
fn swapped_ports_free_both_listeners_first() {
    let ports = |a, b| json!({"ports": [port("a", "TCP", a, 30001), port("b", "TCP", b, 30002)]});
    assert_eq!(
        Model::serving(&[], ports(80, 81)).rounds(&[], ports(81, 80), &nodes(&[1, 2])),
        ["delete listener tcp/80, delete listener tcp/81", "create listener tcp/81, create listener tcp/80"],
    );
}

#[test]
fn swapped_names_only_rename_the_pools() {
    let ports = |a, b| json!({"ports": [port(a, "TCP", 80, 30001), port(b, "TCP", 81, 30002)]});
    assert_eq!(
        Model::serving(&[], ports("a", "b")).rounds(&[], ports("b", "a"), &nodes(&[1, 2])),
        [r#"set name of pool tcp/a to "tcp/b", set name of pool tcp/b to "tcp/a""#],
    );
}

#[test]
fn a_new_traffic_policy_always_leaves_a_member_that_serves() {
    assert_eq!(
        Model::serving(&[], local()).rounds(&[], json!({}), &nodes(&[1, 2])),
        [
            "delete monitor http, delete member 10.0.0.1:30080",
            "create member 10.0.0.1:30080, delete member 10.0.0.2:30080",
            "create member 10.0.0.2:30080, create monitor tcp",
        ],
    );
}

#[test]
fn without_usable_nodes_the_addresses_survive_any_change() {
    let mut model = Model::serving(&[], json!({}));
    assert_eq!(model.rounds(&[], json!({}), &unusable()), [""]);
    model.rounds(&[], local(), &unusable());
    model.rounds(&[], json!({"ports": [port("a", "TCP", 80, 30099)]}), &unusable());
    let [backend] = Vec::from_iter(model.children.backends.values())[..] else {
        panic!("{:?}", model.children)
    };
    assert_eq!(
        backend.members.iter().map(|one| &one.name).collect::<Vec<_>>(),
        ["10.0.0.1:30099", "10.0.0.2:30099"]
    );
}

#[test]
fn http_options_are_patched_singly_and_only_a_cleared_host_recreates() {
    let http = |options| [(keys::MONITOR_TYPE, "http"), (keys::MONITOR_HTTP, options)];
    let mut model = Model::serving(&http(r#"{"host":"a","method":"HEAD"}"#), json!({}));
    assert_eq!(
        model.rounds(&http(r#"{"host":"b"}"#), json!({}), &nodes(&[1, 2])),
        [r#"set http of monitor http to {"method":"GET"}, set http of monitor http to {"host":"b"}"#],
    );
    assert_eq!(
        model.rounds(&http("{}"), json!({}), &nodes(&[1, 2])),
        ["delete monitor http", "create monitor http"]
    );
}

#[test]
fn an_inherited_tcp_monitor_on_udp_stays_only_where_something_answers_it() {
    let (udp, tcp) = (port("dns", "UDP", 53, 30053), port("zone", "TCP", 53, 30053));
    let rounds = |ports: Value| {
        let spec = json!({"ports": ports});
        Model::serving(&[(keys::MONITOR_TYPE, "tcp")], spec.clone()).rounds(&[], spec, &nodes(&[1, 2]))
    };
    assert_eq!(rounds(json!([udp, tcp])), [""]);
    assert_eq!(rounds(json!([udp])), ["delete monitor tcp", "create monitor udp-connect"]);
}

#[test]
fn a_deleted_node_is_no_member_even_if_it_was_the_last() {
    let targets = Targets { wanted: None, alive: BTreeSet::new() };
    assert_eq!(
        Model::serving(&[], json!({})).rounds(&[], json!({}), &targets),
        ["delete member 10.0.0.1:30080, delete member 10.0.0.2:30080"]
    );
}

#[test]
fn a_refusal_stops_only_what_counts_on_it() {
    let ranges = json!({"loadBalancerSourceRanges": ["10.0.0.0/8"]});
    let algorithm = [(keys::POOL_ALGORITHM, "source_ip")];
    let cases: [(_, &[_], _, &[u8], _); 3] = [
        ("create member", &[], json!({}), &[3], ""),
        ("create pool", &algorithm, json!({}), &[1, 2, 3], "create member 10.0.0.3:30080"),
        ("set allowed_cidrs", &[], ranges, &[1, 2], "delete listener tcp/80, to close its port"),
    ];
    for (refused, annotations, spec, hosts, expected) in cases {
        let model = Model { refused: Some(refused), ..Model::serving(&[], json!({})) };
        let changes =
            model.plan(&Settings::parse(&service(annotations, spec)), &nodes(hosts), &BTreeMap::new());
        assert_eq!(changes.actions.iter().map(text).collect::<Vec<_>>().join(", "), expected, "{refused}");
    }
}

#[test]
fn invalid_settings_keep_their_present_values_while_members_follow() {
    let valid = [
        (keys::POOL_ALGORITHM, "source_ip"),
        (keys::POOL_PROTOCOL, "proxy"),
        (keys::TIMEOUT_CLIENT_DATA, "7"),
        (keys::MONITOR_TYPE, "https"),
        (keys::MONITOR_DELAY, "9"),
    ];
    let (model, invalid) =
        (Model::serving(&valid, json!({})), service(&valid.map(|(key, _)| (key, "?")), json!({})));
    let settings = Settings::parse(&invalid).inheriting(&invalid, &model.children);
    let changes = model.plan(&settings, &nodes(&[1, 2, 3]), &BTreeMap::new());
    assert_eq!(changes.actions.iter().map(text).collect::<Vec<_>>(), ["create member 10.0.0.3:30080"]);
}

/// With a search through the pools for each port, this would take hours.
#[test]
fn five_thousand_renamed_ports_are_planned() {
    let spec = |name: &str| {
        let ports =
            (1..=5_000).map(|number| port(&format!("{name}{number}"), "TCP", number, 30_000 + number));
        json!({"ports": ports.collect::<Vec<_>>()})
    };
    let mut model = Model::default();
    model.rounds(&[], spec("a"), &nodes(&[1]));
    let changes = model.plan(&Settings::parse(&service(&[], spec("b"))), &nodes(&[1]), &BTreeMap::new());
    assert_eq!(changes.actions.len(), 5_000);
}
