description: >-
  A Service is restored from a backup while the delete of its old load balancer is on its way. It gets a new one, and
  not the one that its annotation names.
tags: [faults]
provider: equinix
requires: [sim, lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da"}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: load-balancers, count: 1, save: old}
  - controller: stop
  - patch: {object: service/web, merge: {metadata: {finalizers: null}}}
  - delete: service/web
  - fault: {request: DELETE /v1/loadbalancers/*, effect: late, by: 50s, times: always}
  - controller: start
  - expect: {cloud: load-balancers, matches: {name: "${old.name}:released"}}
  - wait: 1s
  - controller: restart
  - service: {name: web, ports: [80], annotations: {equinix.com/loadbalancerID: "${old.id}"}}
  - connect: {service: web, port: 80, reaches: [node-1]}
