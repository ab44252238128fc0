description: >-
  While no controller runs, a Service moves to another class and loses its annotations. Only what it left in the
  cloud shows that its finalizer is ours to lift.
tags: [faults]
provider: equinix
requires: [lbsim-controller]
nodes: 1
controller: {env: "${matrix.env}"}
matrix:
  - {name: metal-class-changed-unmarked, env: {}}
  - {name: metal-emlb-class-changed-unmarked, env: {METAL_LOAD_BALANCER: "emlb:///da"}}
steps:
  - service: {name: web, ports: [80]}
  - settle
  - controller: stop
  - service: {name: web, ports: [80], spec: {type: NodePort}}
  - service: {name: web, ports: [80], spec: {loadBalancerClass: example.com/other}}
  - patch: {object: service/web, merge: {metadata: {annotations: null}}}
  - delete: service/web
  - controller: start
  - expect: {object: service/web, absent: true}
