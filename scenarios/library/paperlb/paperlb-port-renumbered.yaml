description: A change of the Service's port or protocol keeps the front port.
tags: [ports]
provider: paperlb
steps:
  - include: steps/config.yaml
  - service: {name: a, ports: [80]}
  - expect: {object: service/a, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9000}]}]}}}}
  - service: {name: web, ports: [80]}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9001}]}]}}}}
  - delete: service/a
  - settle
  - service: {name: web, ports: [8080]}
  - connect: {service: web, port: 8080, reaches: [node-1, node-2, node-3]}
  - service: {name: web, ports: [53/udp]}
  - connect: {service: web, port: 53/udp, reaches: [node-1, node-2, node-3]}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9001}]}]}}}}
