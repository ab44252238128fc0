description: >-
  A port moves to another proxy. The old one serves, and follows the nodes, until the status can be written.
tags: [config, faults]
provider: paperlb
requires: [sim, lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - keep: {service: web, port: 80}
  - fault: {api: kubernetes, request: PATCH /api/v1/namespaces/default/services/web/status, effect: 403, times: always}
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {host: 192.0.2.20, httpUpdaterURL: "${cloud.url}/second/api/v1/lb"}}}
  - expect: {cloud: backends, count: 2}
  - node: {add: node-4}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3, node-4]}
  - heal
  - expect: {cloud: backends, count: 1}
