description: A Service names a held orphan, and is deleted before it has adopted it. The orphan is still held.
tags: [safety]
requires: [lbsim-controller]
provider: cloudscale
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - delete: service/web
  - snapshot: backup
  - service: {name: late-1, ports: [80]}
  - service: {name: late-2, ports: [80]}
  - service: {name: late-3, ports: [80]}
  - settle
  - restore: backup
  - cloud: {update: load-balancers, matches: {tags: {team: null}}, with: {}, optional: true, save: found}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${found.uuid}"}}
  - wait: 1s
  - delete: service/web
