description: The API refuses an address without a prefix length, so the controller adds one, and clears host bits.
tags: [upstream-fault-13]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service:
      name: web
      ports: [80]
      annotations: {k8s.cloudscale.ch/loadbalancer-listener-allowed-cidrs: '["203.0.113.7", "198.51.100.9/24"]'}
  - expect: {cloud: listeners, matches: {allowed_cidrs: {$exactly: [203.0.113.7/32, 198.51.100.0/24]}}}
  - connect: {service: web, port: 80, from: 203.0.113.7, reaches: [node-1, node-2, node-3]}
  - connect: {service: web, port: 80, from: 203.0.113.8, reaches: []}
