//! The Kubernetes kinds that are read as plain JSON.

use serde::Deserialize;
use serde_json::Value;

use crate::runtime::object::{Meta, Object};

macro_rules! documents {
    ($($name:ident: $version:literal $kind:literal $plural:literal;)*) => {$(
        #[derive(Clone, Deserialize)]
        pub struct $name {
            pub metadata: Meta,
            #[serde(flatten)]
            pub body: Value,
        }

        impl Object for $name {
            const API_VERSION: &str = $version;
            const KIND: &str = $kind;
            const PLURAL: &str = $plural;

            fn meta(&self) -> &Meta {
                &self.metadata
            }

            fn trim(&mut self) {}
        }
    )*};
}

documents! {
    ConfigMap: "v1" "ConfigMap" "configmaps";
    WholeService: "v1" "Service" "services";
    Endpoints: "v1" "Endpoints" "endpoints";
    EndpointSlice: "discovery.k8s.io/v1" "EndpointSlice" "endpointslices";
    AddressPool: "metallb.io/v1beta1" "IPAddressPool" "ipaddresspools";
    Advertisement: "metallb.io/v1beta1" "BGPAdvertisement" "bgpadvertisements";
    BgpPeer: "metallb.io/v1beta2" "BGPPeer" "bgppeers";
}

/// The items of a list. Anything else has none.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Whether `actual` has all that `wanted` has. It may have more keys, such as the server's defaults, but not more items.
pub fn covers(actual: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(fields) => fields.iter().all(|(key, value)| covers(&actual[key], value)),
        Value::Array(wanted) => {
            let actual = items(actual);
            actual.len() == wanted.len()
                && actual.iter().zip(wanted).all(|(actual, wanted)| covers(actual, wanted))
        }
        _ => actual == wanted,
    }
}
