description: A node joins, and a port is added a moment later. Work on the one does not undo the other.
tags: [nodes, live-change]
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - settle
  - node: {add: node-4}
  - expect: {cloud: members, count: 4}
  - service: {name: web, ports: [80, 443]}
  - wait: 10s
  - expect: {requests: DELETE /v1/**, count: 0}
