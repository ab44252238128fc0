description: >-
  One bad annotation stops only what it governs; members still follow the nodes, or a node rollout takes the Service
  down.
tags: [safety]
provider: cloudscale
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-timeout-client-data-ms: 50s}}
  - node: {add: node-2}
  - node: {remove: node-1}
  - connect: {service: web, port: 80, reaches: [node-2]}
