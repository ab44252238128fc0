description: One Service names a stranger's load balancer, and another's was deleted by hand. Both Services can be deleted.
tags: [upstream-fault-24, adoption]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da"}
steps:
  - service: {name: web, ports: [80]}
  - settle
  - cloud: {create: load-balancers, with: {name: theirs, metro: da}, save: theirs}
  - service: {name: copy, ports: [80], annotations: {equinix.com/loadbalancerID: "${theirs.id}"}}
  - expect: {event: service/copy, type: Warning, message: "${theirs.id}"}
  - cloud: {delete: load-balancers, matches: {name: {$not: theirs}}}
  - delete: service/web
  - delete: service/copy
  - settle
  - expect: {cloud: load-balancers, count: 1}
