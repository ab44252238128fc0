description: Fails on purpose, by expecting a stopped node to answer.
provider: cloudscale
steps:
  - fault: {request: POST /v1/load-balancers, effect: lose-reply}
  - service: {name: web, ports: [80]}
  - settle
  - node: {stop: node-2}
  - settle
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3], within: 10s}
