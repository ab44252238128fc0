//! The real control plane, as kubectl sees it.

use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;

use lbsim_fakecloud::real::control_plane::{ControlPlane, Options};

/// Both output streams, whether or not the command succeeds.
pub fn kubectl(plane: &ControlPlane, arguments: &str) -> String {
    let assets = std::env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
    let program = assets.map(|directory| directory.join("kubectl")).filter(|path| path.exists());
    let output = Command::new(program.unwrap_or_else(|| "kubectl".into()))
        .env("KUBECONFIG", plane.kubeconfig_path())
        .env("KUBECACHEDIR", plane.kubeconfig_path().with_file_name("cache"))
        .args(arguments.split(' '))
        .output()
        .expect("kubectl runs");
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().into()
}

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
async fn a_full_control_plane_enforces_rbac_and_goes_when_dropped() {
    let started = ControlPlane::start(Options { all_controllers: true }).await;
    let mut plane = started.unwrap_or_else(|error| panic!("{error}"));
    plane.start_controller_manager().await.unwrap_or_else(|error| panic!("{error}"));

    // Only the full set of controllers creates this account.
    let waited = kubectl(&plane, "wait --for=create serviceaccount/default --timeout=60s");
    assert_eq!(waited, "serviceaccount/default condition met");
    let list_as = |token: &str| kubectl(&plane, &format!("get services --output=name --token={token}"));
    assert_eq!(list_as(plane.token()), "service/kubernetes");
    let refusal = list_as(&kubectl(&plane, "create token default"));
    assert!(refusal.contains(r#"User "system:serviceaccount:default:default" cannot list"#), "{refusal}");

    let (address, kubeconfig) = (plane.url().replace("https://", ""), plane.kubeconfig_path().to_owned());
    drop(plane);
    assert!(TcpStream::connect(address).is_err());
    assert!(!kubeconfig.exists());
}
