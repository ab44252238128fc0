description: The control plane's load balancer is deleted. The mirror gives up its address and says why, and no other is made.
tags: [control-plane, drift]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da", METAL_LOAD_BALANCER_ID: loadbal-control-plane-0000001}
nodes: 1
steps:
  - cloud: {create: load-balancers, with: {id: loadbal-control-plane-0000001, name: front, metro: da}}
  - settle
  - cloud: {delete: load-balancers, matches: {}}
  - expect:
      object: service/kube-system/cloud-provider-equinix-metal-kubernetes-external
      matches: {status: {loadBalancer: {ingress: []}}}
  - settle
  - expect: {cloud: load-balancers, count: 0}
