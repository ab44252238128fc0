description: >-
  A new Service names an orphan whose delete is already on its way. It must get a load balancer of its own, and
  never show the address that is about to go.
tags: [faults, adoption]
provider: cloudscale
requires: [sim, lbsim-controller]
steps:
  - service: {name: web, ports: [80]}
  - wait: 2m
  - settle
  - expect: {cloud: load-balancers, save: orphan}
  - fault: {request: DELETE /v1/load-balancers/*, effect: late, by: 60s}
  - patch: {object: service/web, merge: {metadata: {finalizers: null}}}
  - delete: service/web
  - wait: 5s
  - service: {name: heir, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${orphan.uuid}"}}
  - settle
  - expect: {cloud: load-balancers, count: 1}
  # Again, and this time the controller that sent the delete is gone.
  - expect: {cloud: load-balancers, save: second}
  - fault: {request: DELETE /v1/load-balancers/*, effect: late, by: 60s}
  - patch: {object: service/heir, merge: {metadata: {finalizers: null}}}
  - delete: service/heir
  - wait: 5s
  - controller: restart
  - service: {name: next, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${second.uuid}"}}
  - settle
  - expect: {cloud: load-balancers, count: 1}
