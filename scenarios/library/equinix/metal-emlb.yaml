description: A managed load balancer honours protocols and the node selector, and only differences are written.
tags: [upstream-fault-23, upstream-fault-28, mode, smoke]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da", METAL_BGP_NODE_SELECTOR: "!spot"}
nodes: [node-1, node-2]
steps:
  - service: {name: web, ports: [80, 53/udp]}
  - connect: {service: web, port: 53/udp, reaches: [node-1, node-2]}
  - keep: {service: web, port: 80}
  - settle
  - mark: built
  - node: {add: node-3}
  - node: {add: {name: node-4, labels: {spot: "true"}}}
  - settle
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - expect: {requests: POST /v1/loadbalancers/pools/*/origins, since: built, count: 2}
  - expect: {requests: DELETE /v1/**, since: built, count: 0}
  - service: {name: web, ports: [80, 443]}
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3]}
  - expect: {cloud: pools, matches: {protocol: udp}, count: 0}
  - release
  - delete: service/web
  - expect: {cloud: load-balancers, count: 0}
  - expect: {cloud: bgp-configs, count: 0}
