description: >-
  A Service becomes a ClusterIP, the nodes move to the other zone, and it becomes a LoadBalancer again. Nothing that the controller wrote earlier stands in the way.
tags: [safety]
provider: cloudscale
nodes: [{name: old, zone: rma1}]
steps:
  - service: {name: web, ports: [80]}
  - settle
  - service: {name: web, ports: [80], spec: {type: ClusterIP}}
  - settle
  - node: {add: {name: new, zone: lpg1}}
  - node: {remove: old}
  - settle
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [new], within: 6m}
