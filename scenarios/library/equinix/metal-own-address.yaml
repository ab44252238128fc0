description: A Service names an address that the user reserved. It is served, and its status says so.
tags: [upstream-fault-11]
provider: equinix
steps:
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da}, save: own}
  - service: {name: web, ports: [80], spec: {loadBalancerIP: "${own.address}"}}
  - settle
  - connect: {service: web, port: 80, to: "${own.address}", reaches: [node-1, node-2, node-3]}
