description: >-
  Under Local only nodes with a pod are targets, because kube-proxy drops what arrives at the others.
tags: [drop-in]
provider: paperlb
steps:
  - include: steps/config.yaml
  - service: {name: dns, ports: [53/udp], pods: [node-1], spec: {externalTrafficPolicy: Local}}
  - connect: {service: dns, port: 53/udp, reaches: [node-1], within: 2m}
  - expect: {cloud: backends, matches: {upstreamServers: {$exactly: [{host: "${nodes.node-1.public-ip}"}]}}}
