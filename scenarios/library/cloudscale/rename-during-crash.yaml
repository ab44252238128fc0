description: The controller dies as it creates the load balancer, and the name changes while it is down. It still finds it.
tags: [upstream-fault-5, faults]
provider: cloudscale
steps:
  - fault: {request: POST /v1/load-balancers, effect: crash-after}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-name: before}}
  - expect: {cloud: load-balancers, matches: {name: before}, save: lb}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-name: after}}
  - settle
  - expect: {cloud: load-balancers, matches: {uuid: "${lb.uuid}", name: after}}
  - expect: {requests: POST /v1/load-balancers, count: 1}
