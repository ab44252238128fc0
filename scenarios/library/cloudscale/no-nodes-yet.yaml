description: With no node and no zone, there is nowhere to build. The first node decides the zone.
tags: [upstream-fault-15, nodes]
provider: cloudscale
nodes: 0
steps:
  - service: {name: web, ports: [80]}
  - expect: {event: service/web, type: Warning}
  - settle
  - expect: {requests: POST /v1/load-balancers, count: 0}
  - node: {add: {name: first, zone: lpg1}}
  - connect: {service: web, port: 80, reaches: [first]}
  - expect: {cloud: load-balancers, matches: {zone: {slug: lpg1}}, count: 1}
