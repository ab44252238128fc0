description: Lists come back empty or short, and neighbors empty or stale. The address stays, and so does the only node's peer.
tags: [faults, safety]
provider: equinix
requires: [sim, lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - mark: served
  - fault: {request: GET /metal/v1/projects/*/ips, effect: empty, times: 4}
  - fault: {request: GET /metal/v1/projects/*/ips, effect: omit, times: 2}
  - fault: {request: GET /metal/v1/ips/*, effect: html-404}
  - fault: {request: GET /metal/v1/devices/*/bgp/neighbors, effect: empty, times: 4}
  - fault: {request: GET /metal/v1/devices/*/bgp/neighbors, effect: stale}
  - fault: {request: GET /metal/v1/projects/*/bgp-config, effect: empty, times: 2}
  - wait: 2m
  - controller: restart
  - wait: 8m
  - expect: {requests: WRITE /metal/v1/projects/*/ips, since: served, count: 0}
