use super::*;

fn ingress(entry: Value) -> Value {
    json!({"status": {"loadBalancer": {"ingress": [entry]}}})
}

#[tokio::test]
async fn a_new_service_gets_defaults_and_one_node_port_per_number() {
    let ports = json!([{"name": "tcp", "port": 53}, {"name": "udp", "port": 53, "protocol": "UDP"}]);
    let mut object = service("web", json!({"ports": ports}));
    json_patch::merge(&mut object, &ingress(json!({"ip": "192.0.2.1"})));

    let created = Api::new().post(SERVICES, object).await.ok();

    let (address, node_port) = (&created["spec"]["clusterIP"], &created["spec"]["ports"][0]["nodePort"]);
    let port = |name, protocol| json!({"name": name, "port": 53, "targetPort": 53, "protocol": protocol, "nodePort": node_port});
    let expected = json!({
        "type": "LoadBalancer", "ports": [port("tcp", "TCP"), port("udp", "UDP")],
        "clusterIP": address, "clusterIPs": [address], "ipFamilies": ["IPv4"], "ipFamilyPolicy": "SingleStack",
        "externalTrafficPolicy": "Cluster", "internalTrafficPolicy": "Cluster", "sessionAffinity": "None",
        "allocateLoadBalancerNodePorts": true,
    });
    assert_eq!(created["spec"], expected);
    assert!(text(address).starts_with("10.96.") && (30_086..=32_767).contains(&node_port.as_i64().unwrap()));
    assert_eq!(created["status"], json!({"loadBalancer": {}}));
}

#[tokio::test]
async fn invalid_services_are_refused_with_the_field_at_fault() {
    let api = Api::new();
    for (spec, field) in [
        (json!({"ports": []}), "spec.ports"),
        (json!({"ports": [{"port": 80, "protocol": "HTTP"}]}), "spec.ports[0].protocol"),
        (json!({"ports": [{"name": "a", "port": 80}, {"port": 81}]}), "spec.ports[1].name"),
        (json!({"ports": [{"port": 80, "nodePort": 80}]}), "spec.ports[0].nodePort"),
        (json!({"healthCheckNodePort": 30001}), "spec.healthCheckNodePort"),
        (json!({"clusterIP": "10.96.0.1"}), "spec.clusterIPs"),
        (json!({"clusterIP": "None"}), "spec.clusterIPs[0]"),
        (json!({"ipFamilyPolicy": "SingleStack", "ipFamilies": ["IPv4", "IPv6"]}), "spec.ipFamilyPolicy"),
        (json!({"type": "NodePort", "loadBalancerClass": "a"}), "spec.loadBalancerClass"),
        (json!({"loadBalancerSourceRanges": ["192.0.2.1"]}), "spec.LoadBalancerSourceRanges[0]"),
    ] {
        assert_eq!(api.post(SERVICES, service("web", spec)).await.blamed(), [field]);
    }
    assert_eq!(api.post(SERVICES, service("1st", json!({}))).await.blamed(), ["metadata.name"]);
}

#[tokio::test]
async fn an_update_keeps_node_ports_by_name() {
    let api = Api::new();
    let created = api.post(SERVICES, service("web", json!({"externalTrafficPolicy": "Local"}))).await.ok();
    let put = async |name| {
        let spec = json!({"externalTrafficPolicy": "Local", "ports": [{"name": name, "port": 80}]});
        api.send("PUT", WEB, JSON, service("web", spec)).await.ok()
    };

    assert_eq!(put("http").await, created);
    let renamed = put("renamed").await;
    assert_ne!(renamed["spec"]["ports"][0]["nodePort"], created["spec"]["ports"][0]["nodePort"]);
    assert_eq!(renamed["spec"]["healthCheckNodePort"], created["spec"]["healthCheckNodePort"]);
}

#[tokio::test]
async fn a_node_port_is_held_until_its_service_is_gone() {
    let api = Api::new();
    let wanting = |name| service(name, json!({"ports": [{"port": 80, "nodePort": 30001}]}));
    assert_eq!(api.post(SERVICES, wanting("1-refused")).await.code, 422);
    api.post(SERVICES, wanting("web")).await.ok();
    api.merge(WEB, json!({"metadata": {"finalizers": ["example.com/hold"]}})).await.ok();
    api.delete(WEB).await.ok();

    assert_eq!(api.post(SERVICES, wanting("other")).await.blamed(), ["spec.ports[0].nodePort"]);
    api.merge(WEB_STATUS, json!({"metadata": {"finalizers": null}})).await.ok();
    api.post(SERVICES, wanting("other")).await.ok();
}

#[tokio::test]
async fn running_out_of_node_ports_is_a_server_error() {
    let api = Api::new();
    let with_ports = |name: &str, count| {
        let ports: Vec<_> =
            (1..=count).map(|port| json!({"name": format!("p{port}"), "port": port})).collect();
        service(name, json!({"ports": ports}))
    };
    for i in 0..173 {
        api.post(SERVICES, with_ports(&format!("s{i}"), 16)).await.ok();
    }
    assert_eq!(api.post(SERVICES, with_ports("web", 1)).await.code, 500);
}

#[tokio::test]
async fn a_change_of_type_wipes_what_only_a_load_balancer_has() {
    let api = Api::new();
    let spec = json!({"externalTrafficPolicy": "Local", "loadBalancerClass": "example.com/a"});
    api.post(SERVICES, service("web", spec)).await.ok();
    let before = api.merge(WEB_STATUS, ingress(json!({"ip": "192.0.2.1"}))).await.ok();

    let after = api.merge(WEB, json!({"spec": {"type": "ClusterIP"}})).await.ok();

    for wiped in [
        "/spec/loadBalancerClass",
        "/spec/healthCheckNodePort",
        "/spec/allocateLoadBalancerNodePorts",
        "/spec/externalTrafficPolicy",
        "/spec/ports/0/nodePort",
        "/status/loadBalancer/ingress",
    ] {
        assert!(before.pointer(wiped).is_some() && after.pointer(wiped).is_none(), "{wiped}");
    }
    assert_eq!(api.merge(WEB_STATUS, ingress(json!({"ip": "192.0.2.1"}))).await.code, 422);
}

#[tokio::test]
async fn spec_and_status_are_written_apart() {
    let api = Api::new();
    api.post(SERVICES, service("web", json!({}))).await.ok();
    let mut both = ingress(json!({"hostname": "lb.example.com"}));
    both["spec"] = json!({"loadBalancerIP": "192.0.2.1"});
    both["metadata"] = json!({"labels": {"a": "b"}});

    let written = api.merge(WEB_STATUS, both.clone()).await.ok();
    assert_eq!(
        (&written["status"], &written["metadata"]["labels"]),
        (&both["status"], &both["metadata"]["labels"])
    );
    assert!(written["spec"]["loadBalancerIP"].is_null());
    assert_eq!(api.merge(WEB, json!({"status": null})).await.ok(), written);
}

#[tokio::test]
async fn ip_mode_exists_from_1_30() {
    for (version, minor, mode) in [("1.29", "29", Value::Null), ("1.30+", "30+", "VIP".into())] {
        let api = Api::with(version, 1);
        api.post(SERVICES, service("web", json!({}))).await.ok();
        let written = api.merge(WEB_STATUS, ingress(json!({"ip": "192.0.2.1"}))).await.ok();
        assert_eq!(written["status"]["loadBalancer"]["ingress"][0]["ipMode"], mode);
        assert_eq!(api.get("/version").await.ok()["minor"], minor);
    }
}
