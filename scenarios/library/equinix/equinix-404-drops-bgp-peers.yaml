description: >-
  A 404 for the BGP neighbours of a device that is still listed is an error, and the Node's peers stay.
tags: [safety]
provider: equinix
nodes: 1
controller:
  args: [--resync-period=5m]
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
steps:
  - service: {name: web, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - fault: {request: GET /metal/v1/devices/*/bgp/neighbors, effect: 404}
  - wait: 11m
