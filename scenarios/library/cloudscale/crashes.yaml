description: The controller dies just before it publishes an address, and again just after it deletes the load balancer.
tags: [faults, smoke]
provider: cloudscale
steps:
  - fault: {api: kubernetes, request: WRITE /api/v1/namespaces/default/services/web/status, effect: crash-before}
  - service: {name: web, ports: [80]}
  - settle
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - expect: {requests: POST /v1/load-balancers, count: 1}
  - fault: {request: DELETE /v1/load-balancers/*, effect: crash-after}
  - delete: service/web
  - expect: {object: service/web, absent: true}
  - expect: {cloud: load-balancers, count: 0}
