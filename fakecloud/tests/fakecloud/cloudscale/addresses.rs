//! Which addresses are handed out, and how many.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use lbsim_fakecloud::model::cloud::{Cloud, ServerError, ServerSpec, Settings};
use serde_json::json;

use super::project::*;

#[tokio::test(start_paused = true)]
async fn a_large_project_gets_distinct_addresses_from_reserved_ranges() {
    let project = Project::new();
    let private = with(balancer(), json!({"vip_addresses": [{"subnet": project.subnet()}]}));
    let mut addresses = BTreeSet::<IpAddr>::new();
    for number in 0..100 {
        let server = project.cloud.add_server(&server(&format!("server-{number}"))).unwrap();
        addresses.extend([server.public_ip, server.private_ip.unwrap()]);
    }
    for _ in 0..1000 {
        let (public, private) =
            (project.create(BALANCERS, balancer()).await, project.create(BALANCERS, private.clone()).await);
        let vips = [vip(&public, 0), vip(&public, 1), vip(&private, 0)];
        addresses.extend(vips.map(|vip| vip.as_str().unwrap().parse::<IpAddr>().unwrap()));
    }

    let reserved = ["192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "198.18.0.0/15", "2001:db8::/32"];
    let reserved = reserved.map(|range| range.parse::<IpNet>().unwrap());
    assert_eq!(addresses.len(), 3200);
    assert_eq!(addresses.iter().find(|address| !reserved.iter().any(|range| range.contains(*address))), None);
}

#[tokio::test(start_paused = true)]
async fn the_quota_counts_public_vips_and_floating_ips_and_a_released_address_rests() {
    let project = Project::with(1, Settings { address_quota: Some(2), ..SETTINGS });
    let first = project.stack().await.balancer;
    project.create(FLOATING_IPS, json!({"ip_version": 4})).await;
    project.refuse("POST", BALANCERS, balancer(), "quota").await;
    project.refuse("POST", FLOATING_IPS, json!({"ip_version": 4}), "quota").await;

    let floating = project.create(FLOATING_IPS, json!({"ip_version": 6})).await;
    let private = with(balancer(), json!({"vip_addresses": [{"subnet": project.subnet()}]}));
    let private = project.create(BALANCERS, private).await;
    project
        .refuse("PATCH", href(&floating), json!({"load_balancer": private["uuid"]}), "no public IPv6")
        .await;

    project.delete(&first).await;
    assert_ne!(vip(&project.create(BALANCERS, balancer()).await, 0), vip(&first, 0));
}

#[tokio::test(start_paused = true)]
async fn a_subnets_gateway_is_not_handed_out() {
    let project = Project::new();
    let network = &project.cloud.list("networks")[0]["uuid"];
    let subnet = json!({"network": network, "cidr": "10.0.0.0/29", "gateway_address": "10.0.0.2"});
    let subnet = project.create("/v1/subnets", subnet).await;
    let private = with(balancer(), json!({"vip_addresses": [{"subnet": subnet["uuid"]}]}));
    assert_eq!(*vip(&project.create(BALANCERS, private).await, 0), "10.0.0.3");
}

#[tokio::test(start_paused = true)]
async fn a_server_joins_the_first_networks_of_its_zone() {
    let project = Project::new();
    let add = |zone: &str, private_networks| {
        project.cloud.add_server(&ServerSpec {
            zone: Some(zone.to_owned()),
            private_networks,
            ..server("new")
        })
    };
    assert!(matches!(add("zrh1", 1), Err(ServerError::UnknownZone { .. })));
    assert!(matches!(add("rma1", 33), Err(ServerError::OutOfAddresses)));
    assert_eq!(project.cloud.list("networks").len(), 1, "a refused server left networks behind");
    assert_eq!(add("rma1", 0).unwrap().private_ip, None);
    add("rma1", 2).unwrap();
    add("lpg1", 1).unwrap();

    let networks = |server: &serde_json::Value| {
        let interfaces = server["interfaces"].as_array().unwrap().iter();
        interfaces
            .map(|interface| interface["network"]["name"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        project.cloud.list("servers")[1..].iter().map(networks).collect::<Vec<_>>(),
        ["public private-rma1-1", "public", "public private-rma1-1 private-rma1-2", "public private-lpg1-1"]
    );
}
