description: >-
  The public address of a deleted node is no target, as a stranger gets it next. Keep last targets only while their
  Nodes exist.
tags: [safety]
provider: paperlb
nodes: 1
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: backends, save: before}
  - node: {remove: node-1}
  - expect: {cloud: backends, matches: {upstreamServers: [{host: "${before.upstreamServers.0.host}"}]}, count: 0}
