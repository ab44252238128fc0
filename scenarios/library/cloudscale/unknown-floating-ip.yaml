description: A floating IP that does not exist is found out before anything is billed.
tags: [upstream-fault-13, invalid]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-floating-ips: '["100.64.0.9/32"]'}}
  - expect: {event: service/web, type: Warning, message: 100.64.0.9}
  - settle
  - expect: {requests: POST /v1/load-balancers, count: 0}
