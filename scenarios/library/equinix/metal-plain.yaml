description: With MetalLB's ${matrix.store}, Services are created, changed and deleted, and a node joins. Nothing goes wrong.
tags: [plain]
provider: equinix
controller: {env: "${matrix.env}"}
matrix:
  - {name: metal-plain-configmap, store: ConfigMap, env: {}}
  - {name: metal-plain-crds, store: custom resources, env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
steps:
  - settle
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - service: {name: shop/dns, ports: [53/udp]}
  - connect: {service: shop/dns, port: 53/udp, reaches: [node-1, node-2, node-3]}
  - settle
  - service: {name: web, ports: [80, 443]}
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3]}
  - node: {add: node-4}
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3, node-4]}
  - settle
  - expect: {cloud: ips, count: 2}
  - delete: service/web
  - expect: {object: service/web, absent: true}
  - connect: {service: shop/dns, port: 53/udp, reaches: [node-1, node-2, node-3, node-4]}
  - delete: service/shop/dns
  - expect: {cloud: ips, count: 0}
