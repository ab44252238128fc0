//! The names and defaults of the two upstream controllers that this one stands in for.

/// Everything in which cloud-provider-equinix-metal and packet-ccm differ.
#[derive(Debug, PartialEq, Eq)]
pub struct Profile {
    /// The value of `--cloud-provider`, which is also the scheme of provider IDs.
    pub name: &'static str,
    /// Of environment variables. The first wins.
    pub prefixes: &'static [&'static str],
    pub mode: ModeSetting,
    pub api_server_port: Option<u16>,
    pub usage_tag: &'static str,
    /// The description of a reservation.
    pub details: &'static str,
    /// The name of the control plane's Service.
    pub mirror: &'static str,
    pub local_asn: AnnotationSetting,
    pub peer_asn: AnnotationSetting,
    pub peer_ip: AnnotationSetting,
    pub peers: PeerStyle,
    /// Whether upstream's role may read the Namespace `kube-system`, whose UID names the cluster for good.
    pub reads_namespaces: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct ModeSetting {
    pub variables: &'static [&'static str],
    pub keys: &'static [&'static str],
    pub default: &'static str,
    /// Whether any value without a colon means `disabled`.
    pub any_word_disables: bool,
}

/// The setting that names a Node annotation: its variable after `ANNOTATION_`, its key after `annotation`, and its
/// default.
pub type AnnotationSetting = (&'static str, &'static str, &'static str);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeerStyle {
    /// Eligible Nodes peer while a Service has an address. Each peer names those Services, and has annotations of
    /// its own.
    PerService,
    /// All Nodes peer at all times, with the configured ASNs. Peers bear no mark, and share three annotations.
    Static,
}

pub static METAL: Profile = Profile {
    name: "equinixmetal",
    prefixes: &["METAL_"],
    mode: ModeSetting {
        variables: &["LOAD_BALANCER", "LB"],
        keys: &["loadbalancer"],
        default: "disabled",
        any_word_disables: false,
    },
    api_server_port: None,
    usage_tag: "usage=cloud-provider-equinix-metal-auto",
    details: "Equinix Metal Kubernetes CCM auto-generated for Load Balancer",
    mirror: "cloud-provider-equinix-metal-kubernetes-external",
    local_asn: ("LOCAL_ASN", "LocalASN", "metal.equinix.com/bgp-peers-{{n}}-node-asn"),
    peer_asn: ("PEER_ASN", "PeerASN", "metal.equinix.com/bgp-peers-{{n}}-peer-asn"),
    peer_ip: ("PEER_IP", "PeerIP", "metal.equinix.com/bgp-peers-{{n}}-peer-ip"),
    peers: PeerStyle::PerService,
    reads_namespaces: true,
};

pub static PACKET: Profile = Profile {
    name: "packet",
    prefixes: &["PACKET_", "METAL_"],
    mode: ModeSetting {
        variables: &["LB_CONFIGMAP", "LOAD_BALANCER", "LB"],
        keys: &["loadbalancer-configmap", "loadbalancer"],
        default: "metallb:///",
        any_word_disables: true,
    },
    api_server_port: Some(6443),
    usage_tag: "usage=packet-ccm-auto",
    details: "Packet Kubernetes CCM auto-generated for Load Balancer",
    mirror: "packet-ccm-kubernetes-external",
    local_asn: ("LOCAL_ASN", "LocalASN", "packet.com/node.asn"),
    peer_asn: ("PEER_ASNS", "PeerASNs", "packet.com/peer.asns"),
    peer_ip: ("PEER_IPS", "PeerIPs", "packet.com/peer.ips"),
    peers: PeerStyle::Static,
    reads_namespaces: false,
};

/// What was made under one profile is recognised under the other.
pub static PROFILES: [&Profile; 2] = [&METAL, &PACKET];
