description: The PROXY protocol applies to TCP ports. Changing it replaces their pools, and leaves a UDP port alone.
tags: [annotation, live-change]
provider: cloudscale
steps:
  - service: {name: dns, ports: [53, 53/udp], annotations: {k8s.cloudscale.ch/loadbalancer-pool-protocol: proxy}}
  - settle
  - expect: {cloud: pools, matches: {name: tcp/tcp-53, protocol: proxy}}
  - expect: {cloud: pools, matches: {name: udp/udp-53, protocol: udp}, save: udp}
  - service: {name: dns, ports: [53, 53/udp], annotations: {k8s.cloudscale.ch/loadbalancer-pool-protocol: proxyv2}}
  - settle
  - expect: {cloud: pools, matches: {name: tcp/tcp-53, protocol: proxyv2}}
  - expect: {cloud: pools, matches: {uuid: "${udp.uuid}"}}
  - connect: {service: dns, port: 53, reaches: [node-1, node-2, node-3]}
