description: The status says Proxy, so that kube-proxy leaves the proxy's address alone.
tags: [upstream-fault-15]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ipMode: Proxy, ports: [{port: 9000}]}]}}}}
