description: A token serves many requests, and is replaced when it expires or is refused.
tags: [faults]
provider: equinix
requires: [sim, lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da"}
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {requests: POST /api-keys/exchange, count: 1}
  - wait: 11m
  - fault: {request: POST /v1/loadbalancers/*/ports, effect: 401}
  - service: {name: web, ports: [80, 443]}
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3]}
  - expect: {requests: POST /api-keys/exchange, at-most: 5}
