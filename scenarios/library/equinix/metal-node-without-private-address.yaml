description: A device without a private address cannot peer. Its Node is told why, and no session is asked for.
tags: [nodes]
provider: equinix
requires: [lbsim-controller]
nodes: [node-1]
steps:
  - node: {add: {name: bare, private-networks: 0}}
  - patch: {object: node/bare, merge: {spec: {providerID: "equinixmetal://${nodes.bare.id}"}}}
  - service: {name: web, ports: [80]}
  - expect: {event: node/bare, type: Warning, reason: SyncBGPFailed, message: no private IPv4 address}
  - connect: {service: web, port: 80, reaches: [node-1]}
  - expect: {requests: "POST /metal/v1/devices/${nodes.bare.id}/bgp/sessions", count: 0}
