description: Connections break while devices are read and sessions are made. The controller lives, and tries again.
tags: [upstream-fault-15, faults]
provider: equinix
steps:
  - fault: {request: GET /metal/v1/devices/**, effect: lose-request, times: 2}
  - fault: {request: POST /metal/v1/devices/*/bgp/sessions, effect: lose-request}
  - fault: {request: POST /metal/v1/devices/*/bgp/sessions, effect: lose-reply}
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
