description: Services are created, changed and deleted, and nodes come and go. Nothing goes wrong.
tags: [plain]
provider: paperlb
steps:
  - include: steps/config.yaml
  - settle
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - service: {name: shop/dns, ports: [53/udp]}
  - connect: {service: shop/dns, port: 53/udp, reaches: [node-1, node-2, node-3]}
  - settle
  - service: {name: web, ports: [8080]}
  - connect: {service: web, port: 8080, reaches: [node-1, node-2, node-3]}
  - node: {add: node-4}
  - node: {remove: node-1}
  - connect: {service: web, port: 8080, reaches: [node-2, node-3, node-4]}
  - connect: {service: shop/dns, port: 53/udp, reaches: [node-2, node-3, node-4]}
  - delete: service/web
  - delete: service/shop/dns
  - expect: {cloud: backends, matches: {}, count: 0}
