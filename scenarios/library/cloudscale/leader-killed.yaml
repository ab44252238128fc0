description: Of two replicas, the leader is killed while it waits for a create. The other finishes the same load balancer.
tags: [faults, smoke]
provider: cloudscale
controller: {replicas: 2}
steps:
  - fault: {request: POST /v1/load-balancers, effect: hang}
  - service: {name: web, ports: [80]}
  - expect: {cloud: load-balancers, save: lb}
  - controller: kill-leader
  - connect: {service: web, port: 80, to: "${lb.vip_addresses.0.address}", reaches: [node-1, node-2, node-3]}
  - settle
  - expect: {requests: POST /v1/load-balancers, count: 1}
