description: >-
  A Service is deleted while its updater URL is wrong. Once the config is right, the object is let go within an hour.
tags: [faults, config]
provider: paperlb
requires: [sim, lbsim-controller]
steps:
  - include: steps/config.yaml
  - fault: {request: POST /api/v1/lb, effect: 404, times: always}
  - fault: {request: DELETE /api/v1/lb, effect: 404, times: always}
  - service: {name: web, ports: [80]}
  - expect: {event: service/web, type: Warning, reason: UpdaterFailed}
  - delete: service/web
  - expect: {event: loadbalancer/web, type: Warning, reason: UpdaterFailed, message: DELETE}
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {httpUpdaterURL: "${cloud.url}/second/api/v1/lb"}}}
  - service: {name: web, ports: [80]}
  # Long enough for a crash to begin the hour anew.
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3], within: 130m}
  - expect: {log: UpdaterAbandoned}
