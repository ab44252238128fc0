description: The control plane's address has a port of its own, and kube-vip is told to ignore it. It answers, and stays put.
tags: [control-plane]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: kube-vip://, METAL_EIP_TAG: api, METAL_API_SERVER_PORT: "8443"}
nodes: [{name: cp-1, control-plane: true}, {name: cp-2, control-plane: true}]
steps:
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [api]}}
  - expect:
      object: service/kube-system/cloud-provider-equinix-metal-kubernetes-external
      matches: {metadata: {annotations: {kube-vip.io/ignore: "true"}}, spec: {ports: [{port: 8443}]}}
