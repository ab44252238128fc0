description: >-
  MetalLB's controller does not run, so nothing is assigned, and a Warning says so.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
cloud: {speakers-only: true}
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80]}
  - expect: {event: service/web, type: Warning, message: MetalLB has not assigned}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: []}}}}
  - delete: service/web
