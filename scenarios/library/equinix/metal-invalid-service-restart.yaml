description: While no controller runs, a user deletes a served Service's pool and makes the Service invalid. The pool comes back.
tags: [invalid, drift]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - controller: stop
  - delete: ipaddresspool/metallb-system/default.web
  - service: {name: web, ports: [80], spec: {loadBalancerIP: x}}
  - controller: start
  - expect: {object: ipaddresspool/metallb-system/default.web, matches: {spec: {autoAssign: false}}}
