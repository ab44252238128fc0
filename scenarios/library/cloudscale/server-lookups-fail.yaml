description: Servers cannot be looked up while a node is not ready. No member is removed, and no Node is deleted.
tags: [upstream-fault-16, nodes, faults]
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - settle
  - fault: {request: GET /v1/servers/**, effect: 502, times: always}
  - node: {not-ready: node-2}
  - controller: restart
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-timeout-client-data-ms: "60000"}}
  - expect: {event: service/web, type: Warning}
  - expect: {object: node/node-2, for: 7s}
  - heal
  - settle
  - expect: {requests: DELETE /**, count: 0}
