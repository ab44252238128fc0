description: >-
  A node that is down is no origin, because the load balancer has no health checks to notice it.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "emlb:///da"}}
steps:
  - service: {name: web, ports: [80]}
  - settle
  - node: {stop: node-3}
  - expect: {cloud: origins, matches: {active: true}, count: 2}
