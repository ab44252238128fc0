description: A former updater that never answers holds up nothing, and is asked for as long as the object exists.
tags: [upstream-fault-10, faults]
provider: paperlb
requires: [sim, lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - settle
  - fault: {request: DELETE /api/v1/lb, effect: lose-reply, times: always}
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {httpUpdaterURL: "http://second.paperlb.invalid:3000/api/v1/lb"}}}
  - expect: {event: service/web, type: Warning, reason: UpdaterFailed, message: DELETE}
  - node: {remove: node-3}
  - connect: {service: web, port: 80, reaches: [node-1, node-2]}
  - wait: 2h
  - mark: later
  - wait: 10m
  - expect: {requests: DELETE /api/v1/lb, since: later}
