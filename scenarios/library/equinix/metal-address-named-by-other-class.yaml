description: A Service of another class names an address that the controller reserved. It stays reserved for as long as that does.
tags: [live-change]
provider: equinix
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: ips, count: 1, save: ip}
  - service: {name: heir, ports: [443], spec: {loadBalancerClass: example.com/other, loadBalancerIP: "${ip.address}"}}
  - settle
  - controller: restart
  - delete: service/web
  - settle
  - expect: {cloud: ips, count: 1}
  - delete: service/heir
  - expect: {cloud: ips, count: 0}
