description: >-
  While no controller runs, a Service is forced away, and another class takes its name and uses the standard
  finalizer. What the first one left is collected, and the second keeps its finalizer.
tags: [faults]
provider: equinix
requires: [lbsim-controller]
nodes: 1
controller: {env: "${matrix.env}"}
matrix:
  - name: metal-namesake-of-another-class
    env: {}
    released: {cloud: ips, matches: {tags: [service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=]}, count: 0}
  - name: metal-emlb-namesake-of-another-class
    env: {METAL_LOAD_BALANCER: "emlb:///da"}
    released: {cloud: load-balancers, count: 0}
steps:
  - service: {name: web, ports: [80]}
  - settle
  - controller: stop
  - patch: {object: service/web, merge: {metadata: {finalizers: null}}}
  - delete: service/web
  - service: {name: web, ports: [80], spec: {loadBalancerClass: example.com/other}}
  - patch: {object: service/web, merge: {metadata: {finalizers: [service.kubernetes.io/load-balancer-cleanup]}}}
  - controller: start
  - expect: ${matrix.released}
  - settle
  - expect: {object: service/web, matches: {metadata: {finalizers: [service.kubernetes.io/load-balancer-cleanup]}}}
