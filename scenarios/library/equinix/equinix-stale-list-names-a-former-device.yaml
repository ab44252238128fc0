description: >-
  A Node is replaced under its name, and one list still shows the former device. The Node gets the new one.
tags: [safety]
requires: [lbsim-controller]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: emlb:///da}}
nodes: 2
steps:
  - fault: {request: GET /metal/v1/projects/*/devices, effect: stale, skip: 1, optional: true}
  - wait: 1m10s
  - node: {remove: node-1}
  - node: {add: node-1}
  - settle
  - service: {name: web, ports: [80]}
