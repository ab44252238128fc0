description: >-
  A Service is deleted without the controller's finalizer, and another keeps it. kube-vip would go on announcing it, so
  its address is taken out of it before the release.
tags: [drift]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: kube-vip://}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - controller: stop
  - patch: {object: service/web, merge: {metadata: {finalizers: [example.com/hold]}}}
  - delete: service/web
  - controller: start
  - expect: {cloud: ips, count: 0}
  - expect: {object: service/web, matches: {spec: {loadBalancerIP: null}, status: {loadBalancer: {ingress: []}}}}
