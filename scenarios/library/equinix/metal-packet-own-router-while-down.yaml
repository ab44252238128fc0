description: Under packet-ccm's rules, a Node with a router of its own leaves while the controller is down. Its peer goes too.
provider: equinix
requires: [lbsim-controller]
controller: {args: [--cloud-provider=packet]}
nodes: 2
steps:
  - settle
  - cloud: {update: bgp-sessions, matches: {device: {href: "/metal/v1/devices/${nodes.node-2.id}"}}, with: {peer_ips: [10.8.0.2]}}
  - expect: {object: configmap/metallb-system/config, matches: {metadata: {annotations: {lbsim.dev/routers: 10.8.0.2}}}}
  - controller: stop
  - node: {remove: node-2}
  - controller: start
