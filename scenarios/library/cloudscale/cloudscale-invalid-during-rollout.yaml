description: An annotation turns invalid, and then the only node is replaced. Traffic follows.
tags: [safety]
provider: cloudscale
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-pool-algorithm: ROUND_ROBIN}}
  - node: {add: node-2}
  - node: {remove: node-1}
