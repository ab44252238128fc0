description: >-
  A leader dies with an orphan's delete on its way, and a new Service names that orphan. The standby has run for
  long, but must count its wait from when it took the lead.
tags: [faults, adoption]
provider: cloudscale
requires: [sim, lbsim-controller]
controller: {replicas: 2}
steps:
  - service: {name: web, ports: [80]}
  - wait: 2m
  - settle
  - expect: {cloud: load-balancers, save: orphan}
  - fault: {request: DELETE /v1/load-balancers/*, effect: late, by: 60s}
  - patch: {object: service/web, merge: {metadata: {finalizers: null}}}
  - delete: service/web
  - wait: 5s
  - controller: kill-leader
  - service: {name: heir, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${orphan.uuid}"}}
  - settle
  - expect: {cloud: load-balancers, count: 1}
