description: Origins, ports and at last the load balancer itself are changed or deleted by hand. Each is restored.
tags: [drift]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da"}
steps:
  - service: {name: web, ports: [80, 443]}
  - settle
  - cloud: {update: origins, matches: {target: "${nodes.node-1.public-ip}"}, with: {active: false}}
  - cloud: {delete: ports, matches: {number: 443}}
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3]}
  - settle
  - cloud: {delete: load-balancers, matches: {}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
