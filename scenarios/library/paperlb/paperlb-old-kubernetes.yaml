description: An API server that drops ipMode does not cause endless writes.
tags: [upstream-fault-15]
provider: paperlb
kubernetes: "1.29"
requires: [sim, lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ipMode: null, ports: [{port: 9000}]}]}}}}
