description: >-
  One refused monitor holds up neither the other ports nor the address.
tags: [safety]
provider: cloudscale
steps:
  - fault: {request: POST /v1/load-balancers/health-monitors, effect: 400, skip: 1, times: always}
  - service: {name: dns, ports: [53, 53/udp]}
  - connect: {service: dns, port: 53, reaches: [node-1, node-2, node-3], within: 10m}
