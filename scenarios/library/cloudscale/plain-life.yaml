description: A Service is created, gains and loses a port, follows a new node, and is deleted. Nothing goes wrong.
tags: [plain]
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - settle
  - service: {name: web, ports: [80, 443]}
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3]}
  - settle
  - keep: {service: web, port: 443}
  - service: {name: web, ports: [443]}
  - expect: {cloud: listeners, count: 1}
  - settle
  - node: {add: node-4}
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3, node-4]}
  - settle
  - release
  - delete: service/web
  - expect: {object: service/web, absent: true}
  - expect: {cloud: load-balancers, count: 0}
  - expect: {requests: POST /v1/load-balancers, count: 1}
