description: >-
  The duplicate that `uuid` does not name is deleted, although the Service turned invalid before it had a status.
tags: [safety]
provider: cloudscale
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - fault: {request: POST /v1/load-balancers, effect: late, by: 35s, optional: true}
  - wait: 30s
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-timeout-member-data-ms: "1.5"}}
