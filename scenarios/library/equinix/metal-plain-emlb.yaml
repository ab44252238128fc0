description: A managed load balancer is created, changed and deleted, and nodes come and go. Nothing goes wrong.
tags: [plain]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da"}
steps:
  - settle
  - service: {name: web, ports: [80, 8080]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - settle
  - service: {name: web, ports: [80, 443]}
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3]}
  - settle
  - node: {add: node-4}
  - node: {remove: node-1}
  - connect: {service: web, port: 80, reaches: [node-2, node-3, node-4]}
  - settle
  - expect: {cloud: load-balancers, count: 1}
  - delete: service/web
  - expect: {cloud: load-balancers, count: 0}
  - expect: {cloud: pools, count: 0}
