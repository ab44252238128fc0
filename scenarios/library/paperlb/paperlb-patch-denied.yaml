description: >-
  While no object can be written, the backend still follows the nodes.
tags: [nodes, faults]
provider: paperlb
requires: [sim, lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - settle
  - fault: {api: kubernetes, request: PATCH /apis/lb.paperlb.com/**, effect: 403, times: always}
  - node: {add: node-4}
  - node: {remove: node-1}
  - connect: {service: web, port: 80, reaches: [node-2, node-3, node-4]}
  - expect: {event: service/web, type: Warning, reason: SyncLoadBalancerFailed}
