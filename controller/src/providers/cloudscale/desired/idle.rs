//! What a Service sets to no effect.

use ipnet::IpNet;

use super::{Exposure, Invalid, Settings, keys, values};
use crate::providers::cloudscale::wire::Balancer;
use crate::service::{Service, ignored};

impl Settings {
    /// A Warning for each such field and annotation.
    pub fn idle(&self, service: &Service, balancer: &Balancer, kubernetes: (u32, u32)) -> Vec<String> {
        let addresses = || balancer.vip_addresses.iter().map(|vip| vip.address);
        let asked = service.spec.load_balancer_ip.trim();
        let mut own = addresses().chain(self.floating_ips.iter().map(IpNet::addr));
        let fields = [
            (!asked.is_empty() && !own.any(|address| asked.parse() == Ok(address)))
                .then(|| format!("spec.loadBalancerIP has no effect: use annotation {}", keys::FLOATING_IPS)),
            (service.has_affinity()
                && self.algorithm != "source_ip"
                && !self.is_invalid(keys::POOL_ALGORITHM))
            .then(|| format!("{}, unless {} is source_ip", ignored::AFFINITY, keys::POOL_ALGORITHM)),
            (service.requires_dual_stack() && addresses().all(|address| address.is_ipv4()))
                .then(|| ignored::SECOND_FAMILY.into()),
        ];
        let unknown = ignored::unknown_annotations(&service.metadata, &["k8s.cloudscale.ch/"], |key| {
            // A misspelt restriction has an effect, and a Warning of its own.
            let names_it = |invalid: &Invalid| matches!(invalid, Invalid::Restriction(why) if why.contains(&format!("{key} is unknown")));
            keys::ALL.contains(&key) || self.invalid.iter().any(names_it)
        });
        fields.into_iter().flatten().chain(unknown).chain(self.overruled(service, kubernetes)).collect()
    }

    /// Charts render every annotation, so a value that asks for nothing special is worth no Warning.
    fn overruled(&self, service: &Service, kubernetes: (u32, u32)) -> impl Iterator<Item = String> {
        let has_tcp = service.spec.ports.iter().any(|port| port.protocol == "TCP");
        let options = service.metadata.annotation(keys::MONITOR_HTTP).unwrap_or_default();
        let rules: [(_, &[&str], _, _); 6] = [
            (
                keys::IP_MODE,
                &["Proxy"],
                matches!(self.exposure, Exposure::Hostname(_)),
                "a hostname has no mode",
            ),
            (keys::IP_MODE, &["Proxy"], kubernetes < (1, 30), "it needs Kubernetes 1.30"),
            (keys::POOL_PROTOCOL, &["tcp", "udp"], !has_tcp, "it is for TCP ports"),
            (
                keys::MONITOR_TYPE,
                &["tcp", "http"],
                service.is_local(),
                "externalTrafficPolicy Local needs http",
            ),
            (
                keys::MONITOR_HTTP,
                &["{}"],
                self.monitor.http.is_none() && !self.is_invalid(keys::MONITOR_TYPE),
                "the monitor's type is not http or https",
            ),
            (
                keys::MONITOR_HTTP,
                &[],
                values::has_unknown_http_key(options),
                "a key in it is unknown, and only the others count",
            ),
        ];
        rules.into_iter().filter_map(move |(key, plain, is_overruled, why)| {
            let value = service.metadata.annotation(key)?.trim();
            (is_overruled && !value.is_empty() && !plain.contains(&value) && !self.is_invalid(key))
                .then(|| ignored::annotation(key, why))
        })
    }
}
