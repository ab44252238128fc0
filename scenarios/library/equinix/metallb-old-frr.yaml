description: >-
  Up to 0.15, FRR takes one peer for each router. Every node announces all the same, as nodes come and go.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
cloud: {metallb-backend: frr-0.15}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - keep: {service: web, port: 80}
  - node: {add: node-2}
  - node: {add: node-3}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - controller: restart
  - node: {remove: node-1}
  - node: {add: node-4}
  - connect: {service: web, port: 80, reaches: [node-2, node-3, node-4]}
