description: The API cannot change a pool's algorithm, so the pool is replaced. The load balancer stays.
tags: [annotation, live-change]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-pool-algorithm: source_ip}}
  - settle
  - expect: {cloud: pools, matches: {algorithm: source_ip}, count: 1}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-pool-algorithm: least_connections}}
  - settle
  - expect: {cloud: pools, matches: {algorithm: least_connections}, count: 1}
  - expect: {cloud: pools, count: 1}
  - expect: {requests: POST /v1/load-balancers, count: 1}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
