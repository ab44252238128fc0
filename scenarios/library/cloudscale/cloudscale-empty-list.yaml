description: One list of load balancers comes back empty. The Service keeps its address.
tags: [safety]
provider: cloudscale
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - fault: {request: GET /v1/load-balancers, effect: empty}
  - controller: restart
  - settle
