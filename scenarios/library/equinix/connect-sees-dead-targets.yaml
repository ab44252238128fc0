description: >-
  `connect` fails while a target in rotation would not answer, although others would.
tags: [traffic]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "emlb:///da"}}
expect-failure: step
steps:
  - service: {name: web, ports: [80]}
  - settle
  - controller: stop
  - node: {stop: node-3}
  - connect: {service: web, port: 80, reaches: [node-1, node-2], within: 1m}
