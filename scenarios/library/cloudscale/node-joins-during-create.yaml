description: A node joins while the request that creates a load balancer is on its way. It is created once.
tags: [upstream-fault-6, nodes]
provider: cloudscale
steps:
  - settle
  - fault: {request: POST /v1/load-balancers, effect: late, by: 3s}
  - service: {name: web, ports: [80]}
  - wait: 1s
  - node: {add: node-4}
  - settle
  - expect: {requests: POST /v1/load-balancers, count: 1}
