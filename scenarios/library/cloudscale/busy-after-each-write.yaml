description: The load balancer reports that it is changing after each write to one of its parts. It is still built once.
provider: cloudscale
cloud: {child-changing: 1s}
steps:
  - service: {name: web, ports: [80, 443]}
  - settle
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3]}
  - expect: {requests: DELETE /**, count: 0}
