description: Someone releases a Service's address. The Service gets a new one.
tags: [drift]
provider: equinix
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80]}
  - settle
  - cloud: {delete: ips, matches: {}}
  - expect: {cloud: ips, count: 1, save: new}
  - connect: {service: web, port: 80, to: "${new.address}", reaches: [node-1, node-2, node-3]}
