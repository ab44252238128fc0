description: >-
  A peer that the user gave a passwordSecret gets no password back; MetalLB rejects its whole configuration for having
  both.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true", METAL_BGP_PASS: MadeUp12345}}
steps:
  - service: {name: web, ports: [80]}
  - settle
  - patch: {object: bgppeer/metallb-system/node-1-0, merge: {spec: {password: null, passwordSecret: {name: bgp, namespace: metallb-system}}}}
  - wait: 3m
  - service: {name: api, ports: [80]}
  - wait: 1m
  - expect: {object: bgppeer/metallb-system/node-1-0, matches: {spec: {$not: {password: {$not: null}, passwordSecret: {$not: null}}}}, within: 1m}
