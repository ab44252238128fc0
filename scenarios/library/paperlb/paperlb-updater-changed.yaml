description: >-
  When the updater URL changes the backend leaves the old one, though that fails at first and the controller dies.
tags: [upstream-fault-10, faults]
provider: paperlb
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - keep: {service: web, port: 80}
  - fault: {request: DELETE /api/v1/lb, effect: 503}
  - fault: {request: DELETE /api/v1/lb, effect: crash-before}
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {httpUpdaterURL: "${cloud.url}/second/api/v1/lb"}}}
  - expect: {cloud: backends, matches: {updater: "${cloud.url}/second/api/v1/lb"}, count: 1}
  - expect: {cloud: backends, matches: {}, count: 1}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
