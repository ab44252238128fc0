description: >-
  Upstream's peers are not multihop, so FRR opens no session. They are changed for one router at a time.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - controller: stop
  - patch: {object: bgppeer/metallb-system/node-1-0, merge: {spec: {ebgpMultiHop: null}}}
  - patch: {object: bgppeer/metallb-system/node-1-1, merge: {spec: {ebgpMultiHop: null}}}
  - connect: {service: web, port: 80, reaches: []}
  - controller: start
  - connect: {service: web, port: 80, reaches: [node-1]}
  - expect: {object: bgppeer/metallb-system/node-1-1, matches: {spec: {ebgpMultiHop: null}}, within: 0s}
  - expect: {object: bgppeer/metallb-system/node-1-1, matches: {spec: {ebgpMultiHop: true}}}
