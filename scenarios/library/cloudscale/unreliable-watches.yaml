description: Watches lag, break and expire, and a write conflicts. No change is missed, and a stale view builds nothing twice.
tags: [faults, smoke]
provider: cloudscale
steps:
  - settle
  - fault: {api: kubernetes, watch: services, effect: lag, by: 2s, times: always}
  - fault: {api: kubernetes, request: WRITE /api/v1/namespaces/*/services/**, effect: 409}
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - heal
  - fault: {api: kubernetes, watch: services, effect: expire}
  - fault: {api: kubernetes, watch: nodes, effect: drop}
  - service: {name: web, ports: [80, 443]}
  - node: {add: node-4}
  - wait: 1s
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3, node-4]}
  - expect: {requests: POST /v1/load-balancers, count: 1}
