description: A create lands after the controller gave up on it, and a node joins meanwhile. One load balancer remains.
tags: [upstream-fault-6, faults, smoke]
provider: cloudscale
controller:
  env: {CLOUDSCALE_API_TIMEOUT: "2"}
steps:
  - fault: {request: POST /v1/load-balancers, effect: late, by: 10s}
  - service: {name: web, ports: [80]}
  - node: {add: node-4}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3, node-4]}
  - keep: {service: web, port: 80}
  - settle
  - expect: {cloud: load-balancers, count: 1}
