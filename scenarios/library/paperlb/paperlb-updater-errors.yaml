description: An error is reported with its status, and nothing is published until the updater accepts the backend.
tags: [upstream-fault-17, faults]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - fault: {request: POST /api/v1/lb, effect: 502, times: always}
  - service: {name: web, ports: [80]}
  - expect: {event: service/web, type: Warning, reason: UpdaterFailed, message: "status 502"}
  - expect: {event: loadbalancer/web, type: Warning, reason: UpdaterFailed}
  - expect: {object: loadbalancer/web, matches: {status: {phase: PENDING}}}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: null}}}}
  - heal
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
