description: An address that the user reserved is served and reported. With its Service it loses its pool, and stays reserved.
tags: [upstream-fault-4, upstream-fault-11]
provider: equinix
requires: [lbsim-controller]
steps:
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da}, save: one}
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da}, save: two}
  - service: {name: web, ports: [80], spec: {loadBalancerIP: "${one.address}"}}
  - service: {name: api, ports: [80], annotations: {metallb.universe.tf/loadBalancerIPs: "${two.address}"}}
  - keep: {service: web, port: 80, to: "${one.address}"}
  - controller: restart
  - settle
  - connect: {service: api, port: 80, to: "${two.address}", reaches: [node-1, node-2, node-3]}
  - release
  - delete: service/web
  - delete: service/api
  - settle
  - expect: {cloud: ips, count: 2}
