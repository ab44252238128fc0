description: After a restore, a Service names an orphan and is deleted, all before a controller leads. The orphan is held.
tags: [safety]
requires: [lbsim-controller]
provider: cloudscale
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - snapshot: backup
  - service: {name: late-1, ports: [80]}
  - service: {name: late-2, ports: [80]}
  - service: {name: late-3, ports: [80]}
  - settle
  - restore: backup
  - controller: kill-leader
  - cloud: {update: load-balancers, matches: {tags: {team: null}}, with: {}, optional: true, save: found}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${found.uuid}"}}
  - delete: service/web
