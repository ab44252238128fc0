description: One Service has a misspelt ip-mode. Nothing is built for it, it is told why, and its neighbour is served.
tags: [upstream-fault-3, invalid]
provider: cloudscale
steps:
  - service: {name: typo, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-ip-mode: Porxy}}
  - service: {name: web, ports: [80]}
  - expect: {event: service/typo, type: Warning, reason: SyncLoadBalancerFailed, message: Porxy}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - settle
  - expect: {requests: POST /v1/load-balancers, count: 1}
