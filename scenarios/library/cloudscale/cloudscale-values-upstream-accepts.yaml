description: >-
  Upstream ignores both protocol annotations on UDP ports, so they are valid here too.
tags: [drop-in]
provider: cloudscale
steps:
  - service: {name: vpn, ports: [51820/udp]}
  - settle
  - service: {name: vpn, ports: [51820/udp], annotations: {k8s.cloudscale.ch/loadbalancer-listener-protocol: udp, k8s.cloudscale.ch/loadbalancer-pool-protocol: udp}}
  - node: {add: node-4}
  - expect: {cloud: members, count: 4, within: 10m}
