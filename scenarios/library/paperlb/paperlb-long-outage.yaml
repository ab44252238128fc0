description: After an outage of an hour, the next attempt is at most a resync period away.
tags: [upstream-fault-17, faults]
provider: paperlb
requires: [sim]
steps:
  - include: steps/config.yaml
  - fault: {request: POST /api/v1/lb, effect: lose-request, times: always}
  - service: {name: web, ports: [80]}
  - wait: 1h
  - heal
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3], within: 65s}
