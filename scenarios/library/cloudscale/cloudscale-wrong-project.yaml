description: >-
  A token of another project shows no server and no load balancer, so nothing is created or withdrawn. Deleting them
  all makes that view here.
tags: [safety]
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - settle
  - controller: stop
  - cloud: {delete: load-balancers, matches: {}}
  - cloud: {delete: servers, matches: {}}
  - mark: swapped
  - controller: start
  - wait: 2m
  - expect: {requests: POST /v1/load-balancers, since: swapped, count: 0}
