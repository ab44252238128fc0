description: The last node is deleted. Its address is no origin any more, as a stranger gets it next.
tags: [safety]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da"}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - node: {remove: node-1}
