description: >-
  Three Services vanish together. One comes back under a new UID and adopts its load balancer. The other two stay held
  across a restart, although they are now only two.
tags: [orphans, adoption]
provider: cloudscale
requires: [sim, lbsim-controller]
nodes: 1
steps:
  - service: {name: a, ports: [80]}
  - settle
  - expect: {cloud: load-balancers, save: lb}
  - service: {name: b, ports: [80]}
  - service: {name: c, ports: [80]}
  - settle
  - controller: stop
  - patch: {object: service/a, merge: &loose {metadata: {finalizers: null}}}
  - patch: {object: service/b, merge: *loose}
  - patch: {object: service/c, merge: *loose}
  - delete: service/a
  - delete: service/b
  - delete: service/c
  - controller: start
  - expect: {event: service/kubernetes, type: Warning, message: held until you act}
  - service: {name: a, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${lb.uuid}"}}
  - connect: {service: a, port: 80, to: "${lb.vip_addresses.0.address}", reaches: [node-1]}
  - expect: {cloud: load-balancers, matches: {uuid: "${lb.uuid}", tags: {lbsim-orphaned: null}}}
  - controller: restart
  - expect: {cloud: load-balancers, count: 3, for: 10m}
