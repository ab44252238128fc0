description: Under packet-ccm's rules, a Node with a router of its own leaves. Its peer goes too.
tags: [upstream-fault-17]
provider: equinix
requires: [lbsim-controller]
controller: {args: [--cloud-provider=packet]}
nodes: 2
steps:
  - settle
  - cloud: {update: bgp-sessions, matches: {device: {href: "/metal/v1/devices/${nodes.node-2.id}"}}, with: {peer_ips: [10.8.0.2]}}
  - settle
  - node: {remove: node-2}
