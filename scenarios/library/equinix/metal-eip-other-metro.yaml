description: >-
  The control plane's address works only in its own metro. It is never offered to a node elsewhere, nor taken from a
  cordoned node for the sake of one.
tags: [control-plane]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_EIP_TAG: api}
nodes: [{name: far, zone: ny, control-plane: true}, {name: near, control-plane: true}]
steps:
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [api]}}
  - expect: {cloud: ips, matches: &near {assignments: [{assigned_to: {href: "/metal/v1/devices/${nodes.near.id}"}}]}}
  - patch: {object: node/near, merge: {spec: {unschedulable: true}}}
  - expect: {cloud: ips, matches: *near, for: 6s}
  - expect: {requests: "POST /metal/v1/devices/${nodes.far.id}/ips", count: 0}
