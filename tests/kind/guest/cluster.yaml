# For the guest's node image, which has no CoreDNS and an older etcd. The rest saves emulated instructions.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
kubeadmConfigPatches:
  - |
    kind: InitConfiguration
    skipPhases: [preflight, addon/coredns]
  - |
    kind: ClusterConfiguration
    featureGates: {PublicKeysECDSA: true}
    etcd: {local: {imageTag: 3.5.16-0, extraArgs: {unsafe-no-fsync: "true"}}}
    controllerManager: {extraArgs: {leader-elect: "false"}}
    scheduler: {extraArgs: {leader-elect: "false"}}
