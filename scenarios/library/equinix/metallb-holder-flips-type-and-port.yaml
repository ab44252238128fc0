description: >-
  A Service changes type and comes back with another port, too fast to be seen, and MetalLB gives its address to one that waited for it.
tags: [drop-in]
requires: [lbsim-controller]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
nodes: 1
steps:
  - service: {name: dns, ports: [80]}
  - settle
  - cloud: {update: ips, matches: {details: {$not: null}}, with: {}, optional: true, save: found}
  - service: {name: web, ports: [80], spec: {loadBalancerIP: "${found.address}"}}
  - service: {name: dns, ports: [80], spec: {type: NodePort}}
  - service: {name: dns, ports: [443]}
