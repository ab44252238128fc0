description: Replies are lost and the controller dies while a load balancer is built. One of each part remains.
tags: [upstream-fault-9, faults]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da"}
steps:
  - fault: {request: POST /v1/projects/*/loadbalancers, effect: lose-reply}
  - fault: {request: POST /v1/projects/*/loadbalancers/pools, effect: crash-after}
  - fault: {request: POST /v1/loadbalancers/*/ports, effect: 503}
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - settle
  - expect: {requests: POST /v1/projects/*/loadbalancers, count: 1}
  - expect: {cloud: pools, count: 1}
