description: Without its config a Service keeps its port, and can still be deleted.
tags: [config]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - keep: {service: web, port: 80}
  - delete: loadbalancerconfig/paperlb-system/edge
  - expect: {event: service/web, type: Warning, reason: NoUsableConfig}
  - node: {not-ready: node-1}
  - connect: {service: web, port: 80, reaches: [node-2, node-3]}
  - release
  - delete: service/web
  - expect: {cloud: backends, matches: {}, count: 0}
