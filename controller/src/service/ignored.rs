//! The Warnings for what a Service sets to no effect, in the same words on every provider.

use crate::runtime::object::Meta;

/// For a proxy that takes the Nodes in turn. kube-proxy then sees the proxy as the client.
pub const AFFINITY: &str = "spec.sessionAffinity has no effect: the load balancer takes the Nodes in turn";
pub const SECOND_FAMILY: &str =
    "spec.ipFamilyPolicy has no effect: the Service gets an address of only one family";
pub const ONLY_IPV6: &str =
    "spec.ipFamilies has only IPv6, and the provider reaches the Nodes only over IPv4";

pub fn annotation(key: &str, why: &str) -> String {
    format!("annotation {key} has no effect: {why}")
}

/// A Warning for each annotation under one of the provider's `prefixes` that it does not read.
pub fn unknown_annotations(
    service: &Meta,
    prefixes: &[&str],
    is_known: impl Fn(&str) -> bool,
) -> Vec<String> {
    let is_unknown = |key: &&String| prefixes.iter().any(|prefix| key.starts_with(prefix)) && !is_known(key);
    service.annotations.keys().filter(is_unknown).map(|key| annotation(key, "the key is unknown")).collect()
}
