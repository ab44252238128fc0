//! The programs' command lines. Paths are relative to the directory in which they run.

use super::Options;
use super::credentials::{
    CA, KUBECONFIG, SERVER_CERTIFICATE, SERVER_KEY, SIGNING_KEY, TOKENS, VERIFYING_KEY,
};

/// Endpoints may not hold a loopback address, so default/kubernetes gets one reserved for documentation.
/// Nothing listens on it or dials it.
const ADVERTISED_ADDRESS: &str = "192.0.2.1";

const FEW_CONTROLLERS: &str = "garbage-collector-controller,namespace-controller,endpoints-controller,\
                               endpointslice-controller,endpointslice-mirroring-controller";

pub fn etcd(client_port: u16, peer_port: u16) -> Vec<String> {
    vec![
        "--data-dir=etcd".into(),
        "--unsafe-no-fsync".into(),
        format!("--listen-client-urls=http://127.0.0.1:{client_port}"),
        format!("--advertise-client-urls=http://127.0.0.1:{client_port}"),
        format!("--listen-peer-urls=http://127.0.0.1:{peer_port}"),
        format!("--initial-advertise-peer-urls=http://127.0.0.1:{peer_port}"),
        format!("--initial-cluster=default=http://127.0.0.1:{peer_port}"),
    ]
}

pub fn api_server(port: u16, etcd_port: u16, watch_cache: bool, options: Options) -> Vec<String> {
    let mut arguments = vec![
        format!("--etcd-servers=http://127.0.0.1:{etcd_port}"),
        format!("--watch-cache={watch_cache}"),
        "--bind-address=127.0.0.1".into(),
        format!("--secure-port={port}"),
        format!("--advertise-address={ADVERTISED_ADDRESS}"),
        format!("--tls-cert-file={SERVER_CERTIFICATE}"),
        format!("--tls-private-key-file={SERVER_KEY}"),
        "--service-cluster-ip-range=10.96.0.0/16,fd00:10:96::/112".into(),
        "--authorization-mode=RBAC".into(),
        format!("--token-auth-file={TOKENS}"),
        "--service-account-issuer=https://kubernetes.default.svc".into(),
        format!("--service-account-key-file={VERIFYING_KEY}"),
        format!("--service-account-signing-key-file={SIGNING_KEY}"),
    ];
    if !options.all_controllers {
        // Each waits for a controller: to create default accounts, and to lift the taint from ready Nodes.
        arguments.push("--disable-admission-plugins=ServiceAccount,TaintNodesByCondition".into());
    }
    arguments
}

pub fn controller_manager(options: Options) -> Vec<String> {
    vec![
        format!("--kubeconfig={KUBECONFIG}"),
        format!("--controllers={}", if options.all_controllers { "*" } else { FEW_CONTROLLERS }),
        format!("--allocate-node-cidrs={}", options.all_controllers),
        "--cluster-cidr=10.244.0.0/16".into(),
        format!("--root-ca-file={CA}"),
        format!("--service-account-private-key-file={SIGNING_KEY}"),
        // The default is under /usr, and is created if missing.
        "--flex-volume-plugin-dir=volume-plugins".into(),
        "--leader-elect=false".into(),
        "--secure-port=0".into(),
        "--kube-api-qps=500".into(),
        "--kube-api-burst=1000".into(),
    ]
}
