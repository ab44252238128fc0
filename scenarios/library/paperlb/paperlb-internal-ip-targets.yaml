description: >-
  Where other nodes have an ExternalIP, one with only an InternalIP is left out, as upstream does; an outside proxy
  cannot reach it.
tags: [drop-in]
provider: paperlb
steps:
  - include: steps/config.yaml
  - patch: {object: node/node-3, merge: {status: {addresses: [{type: InternalIP, address: "${nodes.node-3.private-ip}"}]}}}
  - service: {name: dns, ports: [53/udp]}
  - wait: 1m
  - expect: {cloud: backends, matches: {upstreamServers: {$exactly: [{host: "${nodes.node-1.public-ip}"}, {host: "${nodes.node-2.public-ip}"}]}}, within: 1m}
