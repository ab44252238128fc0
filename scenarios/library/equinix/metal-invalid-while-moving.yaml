description: A user gives a Service another address, and makes it invalid before the move is done. The address that it shows keeps its pool.
tags: [invalid, faults]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
requires: [sim, lbsim-controller]
nodes: 1
steps:
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da}, save: mine}
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: ips, matches: {address: {$not: "${mine.address}"}}, save: old}
  - fault: {api: kubernetes, request: PATCH /api/v1/namespaces/*/services/web/status, effect: 503, times: always}
  - service: {name: web, ports: [80], spec: {loadBalancerIP: "${mine.address}"}}
  - expect: {object: ipaddresspool/metallb-system/default.web, matches: {spec: {addresses: ["${mine.address}/32"]}}}
  - wait: 2m
  - service: {name: web, ports: [80], spec: {loadBalancerIP: x}}
  - expect: {object: ipaddresspool/metallb-system/default.web, matches: {spec: {addresses: ["${old.address}/32"]}}}
  - heal
