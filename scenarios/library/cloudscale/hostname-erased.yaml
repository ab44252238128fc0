description: The status is erased while it shows a hostname. It is written again.
tags: [drift]
provider: cloudscale
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-force-hostname: lb.example.com}}
  - settle
  - patch: {object: service/web, merge: {status: {loadBalancer: {ingress: null}}}}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{hostname: lb.example.com}]}}}}
