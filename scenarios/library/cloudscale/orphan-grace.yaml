description: >-
  A Service vanishes while no controller runs. Its load balancer is reported and kept, a restart does not start the grace
  anew, and then it goes.
tags: [orphans]
provider: cloudscale
requires: [sim, lbsim-controller]
controller: {args: [--orphan-grace=10m]}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - controller: stop
  - patch: {object: service/web, merge: {metadata: {finalizers: null}}}
  - delete: service/web
  - controller: start
  - expect: {event: service/kubernetes, type: Warning, reason: OrphanedLoadBalancer, message: lbsim-orphaned}
  - expect: {cloud: load-balancers, count: 1, for: 8m}
  - controller: restart
  - expect: {cloud: load-balancers, count: 0, within: 4m}
