description: A create lands after its Service is gone. The orphan bears this cluster's tag, so it is collected.
tags: [upstream-fault-6, faults]
provider: cloudscale
requires: [sim, lbsim-controller]
steps:
  - fault: {request: POST /v1/load-balancers, effect: late, by: 60s}
  - service: {name: web, ports: [80]}
  - wait: 10s
  - delete: service/web
  - expect: {cloud: load-balancers, count: 1}
  - expect: {cloud: load-balancers, count: 0}
  - expect: {object: service/web, absent: true}
