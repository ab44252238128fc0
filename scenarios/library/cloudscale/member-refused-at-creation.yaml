description: The API keeps refusing one member of a new Service. The others serve it.
tags: [faults]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - settle
  - fault: {request: POST /v1/load-balancers/pools/*/members, effect: 400, skip: 2, times: always}
  - service: {name: web, ports: [80]}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: {$not: null}}]}}}}
  - expect: {cloud: listeners, count: 1}
  - expect: {event: service/web, type: Warning, message: could not create member}
