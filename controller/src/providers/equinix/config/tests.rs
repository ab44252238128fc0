use secrecy::ExposeSecret;

use super::*;

const FILE: &str =
    r#"{"apiKey": "s3cret", "projectID": "p-1", "LOCALASN": 64600, "metro": "sv", "other": []}"#;

fn load(provider: &str, env: &[(&str, &str)], file: &str) -> Result<Config, Error> {
    Config::new(
        provider,
        &env.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
        file,
    )
}

#[test]
fn a_variable_beats_the_file_unless_it_is_empty_and_keys_match_in_any_case() {
    let config = load("", &[("METAL_METRO_NAME", "da"), ("METAL_LOCAL_ASN", "")], FILE).unwrap();
    assert_eq!((config.access.key.expose_secret(), &*config.access.project), ("s3cret", "p-1"));
    assert_eq!((config.placement.metro.as_deref(), config.bgp.local_asn), (Some("da"), 64600));
    assert_eq!((config.mode, config.profile), (Mode::Off, &METAL));
    assert_eq!(config.bgp.annotations.peer_ip, "metal.equinix.com/bgp-peers-{{n}}-peer-ip");
}

#[test]
fn the_packet_profile_has_its_own_variables_and_defaults() {
    let env = [("PACKET_PEER_ASN", "64700"), ("METAL_PEER_ASN", "1"), ("METAL_EIP_TAG", "api")];
    for provider in ["", "packet"] {
        let config = load(provider, &env, FILE).unwrap();
        assert_eq!((config.bgp.peer_asn, &*config.bgp.annotations.peer_ip), (64700, "packet.com/peer.ips"));
        assert!(matches!(config.mode, Mode::Elastic(Speaker::ConfigMap { .. })));
        assert_eq!(config.control_plane.unwrap().port, Some(6443));
    }
    assert_eq!(load("equinixmetal", &env, FILE).unwrap().profile, &METAL);
    assert_eq!(load("", &[("PACKET_LB_CONFIGMAP", "none")], FILE).unwrap().mode, Mode::Off);
}

#[test]
fn the_api_path_is_added_only_to_a_bare_host() {
    for (given, base) in [
        ("", "https://api.equinix.com/metal/v1"),
        ("http://127.0.0.1:1/", "http://127.0.0.1:1/metal/v1"),
        ("http://127.0.0.1:1/metal/v1/", "http://127.0.0.1:1/metal/v1"),
        ("https://api.packet.net/", "https://api.packet.net"),
    ] {
        assert_eq!(load("", &[("METAL_API_URL", given)], FILE).unwrap().access.metal_url, base);
    }
}

#[test]
fn a_mistake_is_named_and_no_secret_is() {
    let emlb = ("METAL_LOAD_BALANCER", "emlb:///da");
    let cases: [(&[_], _, _); _] = [
        (&[], "", "METAL_API_KEY"),
        (&[], r#""s3cret""#, "line 1"),
        (&[("METAL_LOAD_BALANCER", "lb://")], FILE, r#"METAL_LOAD_BALANCER is "lb://""#),
        (&[("METAL_BGP_NODE_SELECTOR", "a in")], FILE, "label selector"),
        (&[("METAL_API_SERVER_PORT", "70000")], FILE, "70000"),
        (&[("METAL_EIP_HEALTH_CHECK_USE_HOST_IP", "yes")], FILE, "true or false"),
        (&[("METAL_IAM_URL", "http://u:s3cret@127.0.0.1")], FILE, "METAL_IAM_URL"),
        (&[("METAL_LOAD_BALANCER_ID", "x")], FILE, "emlb"),
        (&[emlb, ("METAL_LOAD_BALANCER_ID", "x"), ("METAL_EIP_TAG", "t")], FILE, "exclude"),
    ];
    for (env, file, part) in cases {
        let message = load("", env, file).err().expect(part).to_string();
        assert!(message.contains(part) && !message.contains("s3cret"), "{message}");
    }
}
