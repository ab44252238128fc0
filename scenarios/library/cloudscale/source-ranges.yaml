description: The standard loadBalancerSourceRanges field is enforced, unless the annotation says otherwise.
tags: [upstream-fault-8, live-change]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80], spec: {loadBalancerSourceRanges: [203.0.113.0/24]}}
  - connect: {service: web, port: 80, from: 203.0.113.7, reaches: [node-1, node-2, node-3]}
  - connect: {service: web, port: 80, from: 198.51.100.7, reaches: []}
  - patch:
      object: service/web
      merge: {metadata: {annotations: {k8s.cloudscale.ch/loadbalancer-listener-allowed-cidrs: '["198.51.100.0/24"]'}}}
  - connect: {service: web, port: 80, from: 198.51.100.7, reaches: [node-1, node-2, node-3]}
  - connect: {service: web, port: 80, from: 203.0.113.7, reaches: []}
