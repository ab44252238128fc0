description: Each port of a Service is served, and keeps its front port when others come, go or change places.
tags: [upstream-fault-3, ports]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80, 443, 53/udp]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3]}
  - connect: {service: web, port: 53/udp, reaches: [node-1, node-2, node-3]}
  - expect: {cloud: backends, matches: {backendName: default_web.3, lbPort: 9002, lbProtocol: UDP}, count: 1}
  - service: {name: web, ports: [8443, 53/udp, 443, 80]}
  - connect: {service: web, port: 8443, reaches: [node-1, node-2, node-3]}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9003}]}]}}}}
  - service: {name: web, ports: [443]}
  - settle
  - expect: {cloud: backends, matches: {}, count: 1}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9001}]}]}}}}
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3]}
