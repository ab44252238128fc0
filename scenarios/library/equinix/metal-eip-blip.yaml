description: One failed probe moves nothing. In a real failover the assignment fails once, and is tried again at once.
tags: [upstream-fault-25, control-plane, faults]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_EIP_TAG: api}
nodes: [{name: cp-1, control-plane: true}, {name: cp-2, control-plane: true}]
steps:
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [api]}}
  - settle
  - mark: assigned
  - fault: {request: GET /healthz, effect: 500}
  - wait: 12s
  - expect: {requests: WRITE /metal/v1/**, since: assigned, count: 0}
  - fault: {request: POST /metal/v1/devices/*/ips, effect: 503}
  - node: {not-ready: cp-1}
  - expect: {cloud: ips, matches: {assignments: [{assigned_to: {href: "/metal/v1/devices/${nodes.cp-2.id}"}}]}, within: 40s}
