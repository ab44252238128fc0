description: >-
  While no controller runs, a Service is forced away, and another class takes its name and uses the standard
  finalizer. What the first one left is collected, and the second keeps its finalizer.
tags: [faults]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "emlb:///da"}}
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - controller: stop
  - patch: {object: service/web, merge: {metadata: {finalizers: null}}}
  - delete: service/web
  - service: {name: web, ports: [80], spec: {loadBalancerClass: example.com/other}}
  - patch: {object: service/web, merge: {metadata: {finalizers: [service.kubernetes.io/load-balancer-cleanup]}}}
  - controller: start
  - expect: {cloud: load-balancers, count: 0}
  - settle
  - expect: {object: service/web, matches: {metadata: {finalizers: [service.kubernetes.io/load-balancer-cleanup]}}}
