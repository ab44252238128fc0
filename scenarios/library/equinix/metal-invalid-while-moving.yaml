description: A user gives a Service another address, and makes it invalid before the move is done. The address that it had stays reserved.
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
  - fault: {api: kubernetes, request: WRITE /apis/metallb.io/**, effect: 503, times: always}
  - service: {name: web, ports: [80], spec: {loadBalancerIP: "${mine.address}"}}
  - wait: 2m
  - service: {name: web, ports: [80], spec: {loadBalancerIP: x}}
  - heal
  - wait: 30m
  - expect: {cloud: ips, matches: {id: "${old.id}"}, count: 1}
  - patch: {object: service/web, merge: {spec: {loadBalancerIP: null}}}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: "${old.address}"}]}}}}
