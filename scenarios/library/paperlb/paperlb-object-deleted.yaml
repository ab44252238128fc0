description: A Service's object that is deleted or edited by hand comes back, on the port that clients know.
tags: [objects, drift]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: a, ports: [80]}
  - expect: {object: service/a, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9000}]}]}}}}
  - service: {name: web, ports: [80]}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9001}]}]}}}}
  - delete: service/a
  - settle
  - delete: loadbalancer/web
  - settle
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9001}]}]}}}}
  - patch: {object: loadbalancer/web, merge: {spec: {port: 1, targets: []}}}
  - settle
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9001}]}]}}}}
  - patch: {object: service/web, merge: {status: {loadBalancer: {ingress: null}}}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
