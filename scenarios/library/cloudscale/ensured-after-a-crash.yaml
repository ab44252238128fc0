description: The controller dies just after it publishes the address. The Event that people wait for still comes.
tags: [faults]
provider: cloudscale
steps:
  - fault: {api: kubernetes, request: PATCH /api/v1/namespaces/*/services/*/status, effect: crash-after}
  - service: {name: web, ports: [80]}
  - expect: {event: service/web, type: Normal, reason: EnsuredLoadBalancer}
