description: A user makes a Service invalid while its address is being reserved. What follows is done at once, and not at a resync.
tags: [invalid]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
requires: [sim, lbsim-controller]
nodes: 0
steps:
  - settle
  - service: {name: web, ports: [80]}
  - wait: 50ms
  - service: {name: web, ports: [80], annotations: {metallb.io/loadBalancerIPs: x}}
