description: The flavor and zone of a live load balancer cannot change. Each edit is warned of, and members still follow nodes.
tags: [upstream-fault-25, live-change]
provider: cloudscale
requires: [lbsim-controller]
nodes: [{name: node-1, zone: rma1}]
steps:
  - service: {name: web, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-flavor: lb-enormous}}
  - expect: {event: service/web, type: Warning, message: k8s.cloudscale.ch/loadbalancer-flavor}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-zone: lpg1}}
  - expect: {event: service/web, type: Warning, message: k8s.cloudscale.ch/loadbalancer-zone}
  - node: {add: {name: node-2, zone: rma1}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2]}
  - expect: {requests: POST /v1/load-balancers, count: 1}
