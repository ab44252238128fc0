description: The cluster is restored from before three Services. Their addresses stay reserved.
tags: [safety]
provider: equinix
nodes: 1
steps:
  - snapshot: backup
  - service: {name: web, ports: [80]}
  - service: {name: api, ports: [80]}
  - service: {name: shop, ports: [80]}
  - settle
  - restore: backup
