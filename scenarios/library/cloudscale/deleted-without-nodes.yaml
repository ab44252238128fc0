description: The last Node is gone and the controller restarts while a Service is deleted. The deletion still ends.
tags: [faults, nodes]
provider: cloudscale
requires: [sim, lbsim-controller]
nodes: [node-2]
steps:
  - service: {name: web, ports: [80]}
  - settle
  - node: {remove: node-2}
  - delete: service/web
  - fault: {request: DELETE /v1/load-balancers/*, effect: crash-before, optional: true}
  - settle
  - expect: {object: service/web, absent: true}
