description: A Service is deleted and at once created again. The new one has its own load balancer, and the old one goes.
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - expect: {cloud: load-balancers, save: old}
  - delete: service/web
  - service: {name: web, ports: [443]}
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3]}
  - expect: {cloud: load-balancers, matches: {uuid: "${old.uuid}"}, count: 0}
