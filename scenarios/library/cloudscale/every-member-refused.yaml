description: >-
  The API refuses every new member, while the selector and then the algorithm change. The old member and its pool keep
  serving, under the new source ranges.
tags: [faults, live-change]
provider: cloudscale
requires: [sim, lbsim-controller]
nodes: [{name: node-1, labels: {pool: a}}, {name: node-2, labels: {pool: b}}]
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-node-selector: pool=a}}
  - connect: {service: web, port: 80, reaches: [node-1]}
  - keep: {service: web, port: 80, from: 10.1.1.1}
  - fault: {request: POST /v1/load-balancers/pools/*/members, effect: 400, times: always}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-node-selector: pool=b}}
  - expect: {event: service/web, type: Warning, message: could not create member}
  - connect: {service: web, port: 80, reaches: [node-1], for: 1m}
  - patch:
      object: service/web
      merge:
        metadata: {annotations: {k8s.cloudscale.ch/loadbalancer-pool-algorithm: source_ip}}
        spec: {loadBalancerSourceRanges: [10.0.0.0/8]}
  - connect: {service: web, port: 80, reaches: [], for: 1m}
  - release
