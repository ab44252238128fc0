description: Every list is empty for minutes, before and after a restart. Nothing is replaced, withdrawn or deleted.
tags: [faults]
provider: cloudscale
requires: [sim, lbsim-controller]
steps:
  - service: {name: web, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - mark: built
  - fault: {request: GET /v1/load-balancers/pools, effect: empty, times: always}
  - fault: {request: GET /v1/servers, effect: empty, times: always}
  - wait: 3m
  - fault: {request: GET /v1/load-balancers, effect: empty, times: always}
  - wait: 3m
  - controller: restart
  - wait: 3m
  - expect: {requests: WRITE /**, since: built, count: 0}
