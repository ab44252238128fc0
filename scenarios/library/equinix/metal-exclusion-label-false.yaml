description: MetalLB announces nothing from a Node with the exclusion label, even if it is false. The Service is told.
tags: [nodes]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
nodes: [{name: node-1, labels: {node.kubernetes.io/exclude-from-external-load-balancers: "false"}}]
steps:
  - service: {name: web, ports: [80]}
  - expect: {event: service/web, type: Warning, message: no Node is eligible}
