description: A port that a Service drops is closed, although its status cannot be written.
tags: [faults]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80, 443]}
  - settle
  - fault: {api: kubernetes, request: PATCH /api/v1/namespaces/default/services/web/status, effect: 403, times: always}
  - service: {name: web, ports: [443]}
  - expect: {cloud: backends, matches: {}, count: 1}
  - heal
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3]}
