description: The load balancer of an invalid Service is deleted by hand. Its address must leave the status.
tags: [drift, invalid]
provider: cloudscale
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-ip-mode: typo}}
  - settle
  - cloud: {delete: load-balancers}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: []}}}}
