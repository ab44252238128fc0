description: >-
  A served Service is annotated with another's address. While it waits, it has no loadBalancerIP of ours.
tags: [safety]
requires: [lbsim-controller]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
nodes: 0
steps:
  - cloud: {create: ips, with: {metro: da, quantity: 1, tags: [team=other], type: public_ipv4}, save: mine}
  - node: {add: node-4}
  - service: {name: web, ports: [80], annotations: {metallb.io/loadBalancerIPs: "${mine.address}"}}
  - service: {name: dns, ports: [80]}
  - settle
  - service: {name: dns, ports: [80], annotations: {metallb.io/loadBalancerIPs: "${mine.address}"}}
