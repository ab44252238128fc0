description: Every kind of create goes wrong once, each in another way. Each part ends up existing exactly once.
tags: [faults, smoke]
provider: cloudscale
steps:
  - fault: {request: POST /v1/load-balancers, effect: 429}
  - fault: {request: POST /v1/load-balancers/pools, effect: garble}
  - fault: {request: POST /v1/load-balancers/pools/*/members, effect: lose-reply, skip: 1}
  - fault: {request: POST /v1/load-balancers/listeners, effect: lose-request}
  - fault: {request: POST /v1/load-balancers/health-monitors, effect: delay, by: 2s}
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: pools, count: 1}
  - expect: {cloud: members, count: 3}
  - expect: {cloud: listeners, count: 1}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
