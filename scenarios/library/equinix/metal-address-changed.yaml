description: The user gives a Service another address. Status and pool follow, and the address that it had is released.
tags: [upstream-fault-12, live-change]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
steps:
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da}, save: mine}
  - service: {name: web, ports: [80]}
  - settle
  - service: {name: web, ports: [80], spec: {loadBalancerIP: "${mine.address}"}}
  - connect: {service: web, port: 80, to: "${mine.address}", reaches: [node-1, node-2, node-3]}
  - expect: {cloud: ips, count: 1}
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: ips, count: 2}
