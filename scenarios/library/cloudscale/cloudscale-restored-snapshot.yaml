description: The cluster is restored from before three Services. Their load balancers stay.
tags: [safety]
provider: cloudscale
nodes: 1
steps:
  - snapshot: backup
  - service: {name: web, ports: [80]}
  - service: {name: api, ports: [80]}
  - service: {name: shop, ports: [80]}
  - settle
  - restore: backup
