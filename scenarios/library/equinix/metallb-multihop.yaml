description: >-
  The API says multihop: true, so the peer says so too; FRR, MetalLB's default backend, opens no session to
  169.254.255.x without it.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {object: bgppeer/metallb-system/node-1-0, matches: {spec: {ebgpMultiHop: true}}, within: 1m}
