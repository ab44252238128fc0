description: >-
  A port that falls outside the range moves. One that finds no room stays where it is served, and follows the nodes.
tags: [upstream-fault-9, ports]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: a, ports: [80]}
  - expect: {object: service/a, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9000}]}]}}}}
  - service: {name: b, ports: [80]}
  - expect: {object: service/b, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9001}]}]}}}}
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {host: 192.0.2.20, portRange: {low: 9001, high: 9001}}}}
  - expect: {object: service/b, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.20, ports: [{port: 9001}]}]}}}}
  - expect: {event: service/a, type: Warning, reason: NoFreePort}
  - node: {remove: node-3}
  - connect: {service: a, port: 80, reaches: [node-1, node-2]}
  - expect: {object: service/a, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9000}]}]}}}}
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {portRange: {high: 9002}}}}
  - expect: {object: service/a, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.20, ports: [{port: 9002}]}]}}}}
