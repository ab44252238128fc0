description: A fresh controller cannot read the cloud. It takes no error for absence, so it neither duplicates nor leaks.
tags: [upstream-fault-1, faults]
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - service: {name: old, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - fault: {request: GET /v1/load-balancers/**, effect: 500, times: always}
  - controller: restart
  - service: {name: web, ports: [80, 443]}
  - delete: service/old
  - expect: {event: service/web, type: Warning}
  - wait: 3s
  - heal
  - settle
  - expect: {requests: POST /v1/load-balancers, count: 2}
  - expect: {cloud: load-balancers, count: 1}
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3]}
