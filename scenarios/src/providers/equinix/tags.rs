//! How upstream marks what it makes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::digest::{SHA256, digest};

use crate::model::ServiceName;

pub const USAGE: &str = "usage=cloud-provider-equinix-metal-auto";
pub const PACKET_USAGE: &str = "usage=packet-ccm-auto";

pub fn service(ServiceName { namespace, name }: &ServiceName) -> String {
    let hash = digest(&SHA256, format!("{namespace}/{name}").as_bytes());
    format!("service={}", BASE64_STANDARD.encode(hash))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_service_tag_is_upstreams() {
        let tag = super::service(&"shop/frontend".parse().unwrap());
        assert_eq!(tag, "service=GTHSP8+t6TSQmy4R3i4x6nyFuY8ELvD+/PEHcDgyyVI=");
    }
}
