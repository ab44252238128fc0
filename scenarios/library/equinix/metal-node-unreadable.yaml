description: A fresh controller cannot read one node's BGP data. That node keeps its peers.
tags: [upstream-fault-18, faults, nodes]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
steps:
  - service: {name: web, ports: [80]}
  - settle
  - fault: {request: "ANY /metal/v1/devices/${nodes.node-2.id}/**", effect: 500, times: always}
  - controller: restart
  - node: {add: node-4}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3, node-4], for: 5s}
