description: A Service that names an address goes while the API is down, before it is ever served. No peer is left for it.
tags: [faults]
provider: equinix
requires: [sim, lbsim-controller]
nodes: 1
steps:
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da}, save: mine}
  - service: {name: web, ports: [80], spec: {loadBalancerIP: "${mine.address}"}}
  - fault: {request: ANY /**, effect: 503, times: always, optional: true}
  - wait: 1s
  - delete: service/web
