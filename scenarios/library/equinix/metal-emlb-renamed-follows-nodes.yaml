description: A load balancer is renamed while no controller runs. It keeps its name and its address, and follows the nodes.
tags: [drift, safety]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da"}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - controller: stop
  - cloud: {update: load-balancers, matches: {}, with: {name: shop-frontend}}
  - controller: start
  - node: {add: node-2}
  - connect: {service: web, port: 80, reaches: [node-1, node-2]}
  - expect: {cloud: load-balancers, matches: {name: shop-frontend}, count: 1}
