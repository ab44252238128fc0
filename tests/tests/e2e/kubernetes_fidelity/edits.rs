//! The kinds under comparison, and the changes from which requests are put together.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Service,
    Node,
    ConfigMap,
    Lease,
    Widget,
}

impl Kind {
    pub const ALL: [Self; 5] = [Self::Service, Self::Node, Self::ConfigMap, Self::Lease, Self::Widget];

    pub fn collection(self, namespace: &str) -> String {
        match self {
            Self::Service => format!("/api/v1/namespaces/{namespace}/services"),
            Self::Node => "/api/v1/nodes".into(),
            Self::ConfigMap => format!("/api/v1/namespaces/{namespace}/configmaps"),
            Self::Lease => format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"),
            Self::Widget => format!("/apis/example.com/v1/namespaces/{namespace}/widgets"),
        }
    }

    /// A valid object.
    pub fn base(self, name: &str) -> Value {
        let mut object = match self {
            Self::Service => {
                json!({"spec": {"type": "LoadBalancer", "ports": [{"name": "http", "port": 80}]}})
            }
            Self::Node => json!({}),
            Self::ConfigMap => json!({"data": {"a": "1"}}),
            Self::Lease => json!({"spec": {"holderIdentity": "one"}}),
            Self::Widget => json!({"apiVersion": "example.com/v1", "kind": "Widget", "spec": {"size": 1}}),
        };
        object["metadata"] = json!({"name": name});
        object
    }

    /// Merge patches, some of which make an object invalid.
    pub fn edits(self) -> Vec<Value> {
        match self {
            Self::Service => {
                [under("spec", service_types()), under("spec", service_ports()), service_rest()].concat()
            }
            Self::Node => under("spec", node_specs()),
            Self::ConfigMap => list(json!([
                {"data": {"a": "2"}}, {"data": {"b.txt": ""}}, {"data": {"a": null}}, {"data": null},
                {"data": {"no/slash": "x"}}, {"data": {"a": 1}}, {"binaryData": {"c": "AAEC"}},
                {"binaryData": {"c": "not base64"}}, {"immutable": true}, {"immutable": false}, {"unknown": 1},
            ])),
            Self::Lease => under(
                "spec",
                json!([
                    {"holderIdentity": "two"}, {"holderIdentity": ""}, {"holderIdentity": null},
                    {"leaseDurationSeconds": 15}, {"leaseDurationSeconds": 0}, {"leaseTransitions": 0},
                    {"leaseTransitions": -1}, {"renewTime": "2030-01-01T01:00:00.120000+01:00"},
                    {"renewTime": "2030-01-01T00:00:00Z"}, {"acquireTime": "2030-01-01T00:00:00.000000Z"},
                ]),
            ),
            Self::Widget => under(
                "spec",
                json!([
                    {"size": 2}, {"size": 10}, {"size": 11}, {"size": 0}, {"size": "big"}, {"size": null},
                    {"colour": "blue"}, {"colour": "green"}, {"colour": null}, {"code": "abc"}, {"code": "ABC"},
                    {"code": "a"}, {"note": "text"}, {"note": null}, {"tags": ["a", "b"]}, {"tags": ["a", "a"]},
                    {"tags": []}, {"targets": [{"host": "a", "unknown": 1}]}, {"targets": [{"port": 1}]},
                    {"limits": {"a": 1}}, {"limits": {"b": "x"}}, {"free": {"any": [{"thing": 1}]}}, {"unknown": 1},
                ]),
            ),
        }
    }

    pub fn status_edits(self) -> Vec<Value> {
        under(
            "status",
            match self {
                Self::Service => service_statuses(),
                Self::Node => node_statuses(),
                _ => json!([{"phase": "Ready"}, {"phase": "Odd"}, {"count": 2}, {"unknown": 1}, {}, null]),
            },
        )
    }

    pub fn strategic_directives(self) -> Vec<Value> {
        let shared = json!([
            {"$deleteFromPrimitiveList/finalizers": ["example.com/one"]},
            {"$deleteFromPrimitiveList/finalizers": ["example.com/one", "example.com/two"]},
            {"$setElementOrder/finalizers": ["example.com/one", "example.com/three"],
             "finalizers": ["example.com/three"]},
            {"labels": {"$patch": "replace", "rank": "3"}},
        ]);
        let own = match self {
            Self::Service => json!([
                {"spec": {"ports": [{"$patch": "delete", "port": 80}]}},
                {"spec": {"ports": [{"$patch": "replace"}, {"name": "only", "port": 81}]}},
                {"spec": {"$setElementOrder/ports": [{"port": 80}, {"port": 82}],
                          "ports": [{"name": "more", "port": 82}]}},
                {"spec": {"ports": [{"name": "keyless"}]}},
            ]),
            Self::Node => json!([
                {"status": {"addresses": [{"$patch": "replace"}, {"type": "InternalIP", "address": "10.0.0.9"}]}},
                {"status": {"conditions": [{"$patch": "delete", "type": "Ready"}]}},
            ]),
            _ => json!([]),
        };
        [under("metadata", shared), list(own)].concat()
    }

    pub fn field_selectors(self) -> Vec<&'static str> {
        let own = match self {
            Self::Service => ["spec.type=LoadBalancer", "spec.clusterIP!=None"],
            Self::Node => ["spec.unschedulable=true", "spec.unschedulable=false"],
            _ => ["metadata.namespace=other", "metadata.namespace!=other"],
        };
        [&own[..], &["", "", "", "", "metadata.name=a", "metadata.name!=a", "spec.unknown=1"]].concat()
    }
}

pub const LABEL_SELECTORS: &[&str] = &[
    "",
    "",
    "",
    "",
    "tier=web",
    "tier!=web",
    "tier",
    "!tier",
    "tier in (web, db)",
    "tier notin (db),!rank",
    "rank>1",
    "tier==db",
    "tier in web",
    "a b",
];

pub fn metadata_edits() -> Vec<Value> {
    under(
        "metadata",
        json!([
            {"labels": {"tier": "web"}}, {"labels": {"tier": "web", "rank": "2"}}, {"labels": {"tier": "db"}},
            {"labels": {"tier": null}}, {"labels": {}}, {"labels": {"bad key": "x"}}, {"labels": {"tier": 1}},
            {"annotations": {"example.com/Note": "any text"}}, {"annotations": null},
            {"finalizers": ["example.com/one"]}, {"finalizers": ["example.com/two"]},
            {"finalizers": ["example.com/two", "example.com/one"]}, {"finalizers": null}, {"finalizers": []},
            {"finalizers": ["unqualified"]}, {"finalizers": "text"}, {"uid": "another"}, {"name": "1-a"},
            {"namespace": "default"}, {"unknown": 1},
        ]),
    )
}

pub fn json_patches() -> Vec<Value> {
    list(json!([
        [{"op": "add", "path": "/metadata/labels", "value": {"tier": "web"}}],
        [{"op": "add", "path": "/metadata/finalizers", "value": ["example.com/one"]}],
        [{"op": "add", "path": "/metadata/finalizers/-", "value": "example.com/last"}],
        [{"op": "test", "path": "/metadata/finalizers/0", "value": "example.com/one"},
         {"op": "remove", "path": "/metadata/finalizers/0"}],
        [{"op": "remove", "path": "/metadata/finalizers"}],
        [{"op": "add", "path": "/spec/ports/-", "value": {"name": "udp", "port": 80, "protocol": "UDP"}}],
        [{"op": "remove", "path": "/spec/ports/0/nodePort"}],
        [{"op": "copy", "from": "/spec/ports/0", "path": "/spec/ports/-"}],
        [{"op": "add", "path": "/metadata/labels", "value": {}},
         {"op": "copy", "from": "/metadata/name", "path": "/metadata/labels/tier"}],
        [{"op": "add", "path": "/status", "value": {}}],
        [],
        {"op": "not a list"},
    ]))
}

fn service_types() -> Value {
    json!([
        {"type": "LoadBalancer"}, {"type": "LoadBalancer", "externalTrafficPolicy": "Local"},
        {"type": "LoadBalancer", "loadBalancerClass": "example.com/a"}, {"type": "NodePort"}, {"type": "NodePort"},
        {"type": "ClusterIP"}, {"type": "ClusterIP"}, {"type": "ClusterIP", "clusterIP": "None"},
        {"type": "ExternalName", "externalName": "example.com"}, {"type": "ExternalName"}, {"type": "Odd"},
        {"externalTrafficPolicy": "Local"}, {"externalTrafficPolicy": "Cluster"}, {"externalTrafficPolicy": "Odd"},
        {"externalTrafficPolicy": "Local", "healthCheckNodePort": 30001}, {"healthCheckNodePort": 30003},
        {"healthCheckNodePort": null}, {"allocateLoadBalancerNodePorts": false},
        {"allocateLoadBalancerNodePorts": true}, {"loadBalancerClass": "example.com/b"},
        {"loadBalancerClass": ""}, {"loadBalancerClass": null}, {"clusterIP": "10.96.0.50"},
        {"clusterIP": "10.97.0.1"}, {"clusterIP": "None"}, {"clusterIP": null}, {"clusterIP": "junk"},
        {"clusterIPs": ["10.96.0.51"]}, {"ipFamilies": ["IPv6"]}, {"ipFamilies": ["IPv4"]},
        {"ipFamilyPolicy": "PreferDualStack"}, {"ipFamilyPolicy": "RequireDualStack"},
        {"ipFamilyPolicy": "SingleStack"}, {"ipFamilies": ["IPv4", "IPv6"]},
        {"ipFamilyPolicy": "PreferDualStack", "ipFamilies": ["IPv6", "IPv4"]}, {"clusterIP": "fd00:10:96::50"},
        {"ipFamilyPolicy": "RequireDualStack", "clusterIP": "10.96.0.50", "clusterIPs": ["10.96.0.50", "fd00:10:96::50"]},
        {"clusterIP": "10.96.0.50", "clusterIPs": ["10.96.0.50", "10.96.0.51"]}, {"clusterIP": "fd00:99::1"},
    ])
}

fn service_ports() -> Value {
    let lists = json!([
        [{"port": 80}], [{"name": "http", "port": 8080, "targetPort": "web"}], [{"name": "renamed", "port": 80}],
        [{"name": "http", "port": 80}, {"name": "https", "port": 443, "appProtocol": "https"}],
        [{"name": "tcp", "port": 53}, {"name": "udp", "port": 53, "protocol": "UDP"}],
        [{"name": "tcp", "port": 53}, {"name": "udp", "port": 53, "protocol": "UDP", "nodePort": 30002}],
        [{"name": "http", "port": 80, "nodePort": 30001}], [{"name": "http", "port": 80, "nodePort": 30002}],
        [{"name": "http", "port": 80}, {"name": "1st", "port": 81, "nodePort": 30001, "protocol": "SCTP"}],
        [{"name": "a", "port": 80, "nodePort": 30001}, {"name": "b", "port": 81, "nodePort": 30001}],
        [{"name": "http", "port": 80, "nodePort": 80}], [{"port": 80}, {"port": 81}], [{"port": 65536}], [],
        [{"name": "a", "port": 80}, {"name": "a", "port": 81}], [{"name": "a", "port": 80}, {"name": "b", "port": 80}],
        [{"name": "UPPER", "port": 80}], [{"port": 80, "protocol": "HTTP"}], [{"port": 80, "targetPort": "123"}],
        [{"port": "80"}],
    ]);
    under("ports", lists).into()
}

fn service_rest() -> Vec<Value> {
    let specs = json!([
        {"selector": {"app": "web"}}, {"selector": {"app": "not valid"}}, {"sessionAffinity": "ClientIP"},
        {"sessionAffinity": "None"}, {"sessionAffinity": "Odd"},
        {"sessionAffinity": "ClientIP", "sessionAffinityConfig": {"clientIP": {"timeoutSeconds": 0}}},
        {"loadBalancerSourceRanges": ["192.0.2.0/24", " 2001:db8::/32 "]}, {"loadBalancerSourceRanges": ["192.0.2.1"]},
        {"loadBalancerSourceRanges": null}, {"loadBalancerIP": "not checked"}, {"externalIPs": ["192.0.2.7"]},
        {"externalIPs": ["127.0.0.1"]}, {"externalIPs": null}, {"internalTrafficPolicy": "Local"},
        {"publishNotReadyAddresses": false}, {"unknown": 1}, {"type": 1},
    ]);
    let ranges = json!(["192.0.2.0/24, 198.51.100.0/24", "junk", ""]);
    let annotations = under("service.beta.kubernetes.io/load-balancer-source-ranges", ranges);
    [under("spec", specs), under("metadata", under("annotations", annotations.into()).into())].concat()
}

fn service_statuses() -> Value {
    let ingress = json!([
        [{"ip": "192.0.2.1"}], [{"ip": "192.0.2.1", "ipMode": "Proxy"}, {"ip": "2001:db8::1"}],
        [{"hostname": "lb.example.com"}], [{"ip": "192.0.2.2", "hostname": "lb.example.com"}], [{}], [], null,
        [{"ip": "192.0.2.1", "ports": [{"port": 0, "protocol": "Odd"}]}], [{"ip": "lb.example.com"}],
        [{"ip": "192.0.2.0/24"}], [{"hostname": "192.0.2.1"}], [{"hostname": "UPPER"}],
        [{"ip": "192.0.2.1", "ipMode": "Odd"}], [{"hostname": "lb.example.com", "ipMode": "VIP"}], "text",
    ]);
    let conditions = json!([[{"type": "Ready", "status": "True"}], [{"type": "Other", "status": "Odd"}]]);
    [under("loadBalancer", under("ingress", ingress).into()), under("conditions", conditions)].concat().into()
}

fn node_specs() -> Value {
    json!([
        {"providerID": "cloud://1"}, {"providerID": "cloud://2"}, {"providerID": null}, {"providerID": 1},
        {"unschedulable": true}, {"unschedulable": false}, {"podCIDR": "10.244.0.0/24"},
        {"taints": [{"key": "example.com/a", "value": "true", "effect": "NoSchedule"}]}, {"taints": []},
        {"taints": [{"key": "a", "effect": "Odd"}]},
        {"taints": [{"key": "a", "effect": "NoExecute"}, {"key": "a", "effect": "NoExecute"}]},
    ])
}

fn node_statuses() -> Value {
    let internal = json!({"type": "InternalIP", "address": "10.0.0.1"});
    json!([
        {"addresses": [internal]}, {"addresses": [internal, internal]}, {"addresses": null},
        {"addresses": [{"type": "Hostname", "address": "a"}, {"type": "ExternalIP", "address": "192.0.2.1"}]},
        {"addresses": [{"type": "ExternalIP", "address": "192.0.2.2"}, {"type": "ExternalIP", "address": "2001:db8::2"}]},
        {"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": "2030-01-01T00:00:00.5Z"}]},
        {"conditions": [{"type": "Ready", "status": "False"}]}, {"conditions": [{"type": "Other", "status": "True"}]},
        {"capacity": {"cpu": "2"}}, {"nodeInfo": {"kubeletVersion": "v1.34.0"}}, {"addresses": {}},
    ])
}

fn list(values: Value) -> Vec<Value> {
    values.as_array().cloned().expect("a list")
}

fn under(key: &str, values: Value) -> Vec<Value> {
    list(values).into_iter().map(|value| json!({key: value})).collect()
}
