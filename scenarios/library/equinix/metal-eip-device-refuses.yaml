description: The API will not give the control plane's address to the first healthy node. The next one gets it.
tags: [control-plane, faults]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_EIP_TAG: api}
nodes: [{name: cp-1, control-plane: true}, {name: cp-2, control-plane: true}]
steps:
  - fault: {request: "POST /metal/v1/devices/${nodes.cp-1.id}/ips", effect: 422, times: always}
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [api]}}
  - expect: {cloud: ips, matches: {assignments: [{assigned_to: {href: "/metal/v1/devices/${nodes.cp-2.id}"}}]}}
