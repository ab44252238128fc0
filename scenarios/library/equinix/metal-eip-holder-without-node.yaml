description: The control plane's address is on a device that has no Node. It moves to a control plane node.
tags: [upstream-fault-26, control-plane]
provider: equinix
controller:
  env: {METAL_EIP_TAG: api, METAL_EIP_HEALTH_CHECK_USE_HOST_IP: "true", METAL_API_SERVER_PORT: "8443"}
nodes: [{name: cp-1, control-plane: true}]
steps:
  - controller: stop
  - cloud: {create: devices, with: {hostname: bootstrap, metro: da}, save: bootstrap}
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [api]}}
  - cloud: {update: ips, matches: {}, with: {assigned_to: "${bootstrap.id}"}}
  - controller: start
  - expect: {cloud: ips, matches: {assignments: [{assigned_to: {href: "/metal/v1/devices/${nodes.cp-1.id}"}}]}}
