description: >-
  A Service that comes or goes changes no peer. MetalLB would close and open every session whose peer has changed.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {object: bgppeer/metallb-system/node-1-0, save: peer}
  - service: {name: api, ports: [80]}
  - settle
  - delete: service/web
  - settle
  - expect: {object: bgppeer/metallb-system/node-1-0, matches: {metadata: {resourceVersion: "${peer.metadata.resourceVersion}"}}, within: 0s}
