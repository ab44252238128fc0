description: >-
  While no controller runs, a user deletes a served Service's pool and makes the Service invalid, so MetalLB takes its
  address away. The address stays reserved, and comes back once the Service is mended.
tags: [invalid, drift]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: ips, matches: {}, save: own}
  - controller: stop
  - delete: ipaddresspool/metallb-system/default.web
  - service: {name: web, ports: [80], spec: {loadBalancerIP: x}}
  - controller: start
  - wait: 30m
  - expect: {cloud: ips, matches: {id: "${own.id}"}, count: 1}
  - patch: {object: service/web, merge: {spec: {loadBalancerIP: null}}}
  - expect: {object: ipaddresspool/metallb-system/default.web, matches: {spec: {autoAssign: false}}}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: "${own.address}"}]}}}}
