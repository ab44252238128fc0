description: The reply to one reservation is lost, and another lands after a restart. Each Service ends with one address.
tags: [upstream-fault-8, faults]
provider: equinix
steps:
  - fault: {request: POST /metal/v1/projects/*/ips, effect: lose-reply}
  - service: {name: web, ports: [80]}
  - settle
  - expect: {requests: POST /metal/v1/projects/*/ips, count: 1}
  - fault: {request: POST /metal/v1/projects/*/ips, effect: late, by: 25s}
  - service: {name: api, ports: [80]}
  - wait: 2s
  - controller: restart
  - settle
  - expect: {cloud: ips, count: 2}
