description: >-
  A Service is recreated while its predecessor's object cannot be cleaned up. It waits, and publishes nothing stale.
tags: [upstream-fault-14, faults]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - settle
  - fault: {request: DELETE /api/v1/lb, effect: 500, times: always}
  - delete: service/web
  - service: {name: web, ports: [80]}
  - expect: {event: service/web, type: Warning, reason: NameTaken, message: "being deleted"}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: null}}}}
  - heal
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
