description: An excluded node leaves the pool, but the last one stays, since an empty pool would serve nobody.
tags: [upstream-fault-14, nodes]
provider: cloudscale
nodes: 2
steps:
  - service: {name: web, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - patch:
      object: node/node-1
      merge: &exclude {metadata: {labels: {node.kubernetes.io/exclude-from-external-load-balancers: "true"}}}
  - connect: {service: web, port: 80, reaches: [node-2]}
  - patch: {object: node/node-2, merge: *exclude}
  - expect: {event: service/web, type: Warning}
  - connect: {service: web, port: 80, reaches: [node-2], for: 3s}
