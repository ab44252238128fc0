description: The only device is unfit for a Node, and still shows that the project is the cluster's.
tags: [nodes]
provider: equinix
requires: [lbsim-controller]
nodes: [{name: bare, private-networks: 0}]
steps:
  - service: {name: web, ports: [80]}
  - expect: {cloud: ips, count: 1}
