description: >-
  The API refuses every device for a while, before any holds the address. Those tries interrupted nobody, so they do
  not delay a later move.
tags: [control-plane, faults]
provider: equinix
requires: [sim, lbsim-controller]
controller:
  env: {METAL_EIP_TAG: api}
nodes: [{name: cp-1, control-plane: true}, {name: cp-2, control-plane: true}]
steps:
  - fault: {request: POST /metal/v1/devices/*/ips, effect: 422, times: always}
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [api]}, save: ip}
  # Between two rounds of tries, so that cp-1 is the first to be asked again.
  - wait: 122s
  - heal
  - expect: {cloud: ips, matches: {assignments: [{assigned_to: {href: "/metal/v1/devices/${nodes.cp-1.id}"}}]}}
  - patch: {object: node/cp-1, merge: {spec: {unschedulable: true}}}
  - expect: {cloud: ips, matches: {assignments: [{assigned_to: {href: "/metal/v1/devices/${nodes.cp-2.id}"}}]}, within: 2m}
