description: What a managed load balancer cannot do is reported, and its origins stay when no node is eligible.
tags: [invalid, nodes]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da"}
nodes: 1
steps:
  - service: {name: dns, ports: [53, 53/udp]}
  - service: {name: web, ports: [80], spec: {loadBalancerSourceRanges: [192.0.2.0/24]}}
  - service: {name: api, ports: [80]}
  - settle
  - expect: {cloud: load-balancers, count: 3}
  - connect: {service: dns, port: 53, reaches: [node-1]}
  - keep: {service: api, port: 80}
  - patch: {object: node/node-1, merge: {metadata: {labels: {node.kubernetes.io/exclude-from-external-load-balancers: ""}}}}
  - expect: {event: service/api, type: Warning}
