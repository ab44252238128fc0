description: >-
  The API refuses the only successor of a cordoned holder. The holder gets the address back, and is seldom
  disturbed again.
tags: [upstream-fault-25, control-plane, faults]
provider: equinix
requires: [sim, lbsim-controller]
controller:
  env: {METAL_EIP_TAG: api}
nodes: [{name: cp-1, control-plane: true}, {name: cp-2, control-plane: true}]
steps:
  - fault: {request: "POST /metal/v1/devices/${nodes.cp-2.id}/ips", effect: 422, times: always}
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [api]}, save: ip}
  - expect: {cloud: ips, matches: {assignments: [{assigned_to: {href: "/metal/v1/devices/${nodes.cp-1.id}"}}]}}
  - mark: cordon
  - patch: {object: node/cp-1, merge: {spec: {unschedulable: true}}}
  - wait: 5m
  - expect: {cloud: ips, matches: {assignments: [{assigned_to: {href: "/metal/v1/devices/${nodes.cp-1.id}"}}]}, within: 1s}
  - expect: {requests: DELETE /metal/v1/ips/*, since: cordon, at-most: 3}
  - heal
  - expect: {cloud: ips, matches: {assignments: [{assigned_to: {href: "/metal/v1/devices/${nodes.cp-2.id}"}}]}}
