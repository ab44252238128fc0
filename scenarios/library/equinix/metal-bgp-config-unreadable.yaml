description: The project's BGP is on, and cannot be read at first. The controller neither exits nor enables it again.
tags: [upstream-fault-28, faults]
provider: equinix
steps:
  - expect: {cloud: bgp-configs, count: 1}
  - fault: {request: GET /metal/v1/projects/*/bgp-config, effect: 503, times: 2}
  - mark: restart
  - controller: restart
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - expect: {requests: POST /metal/v1/projects/*/bgp-configs, since: restart, count: 0}
