description: With no node left, the last targets stay and a new Service waits. Both say so.
tags: [upstream-fault-13, nodes]
provider: paperlb
requires: [lbsim-controller]
nodes: 1
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - settle
  - node: {not-ready: node-1}
  - expect: {event: service/web, type: Warning, reason: NoTargets}
  - service: {name: api, ports: [80]}
  - expect: {event: service/api, type: Warning, reason: NoTargets}
  - expect: {cloud: backends, matches: {upstreamServers: [{host: "${nodes.node-1.public-ip}"}]}, count: 1}
  - node: {add: node-2}
  - connect: {service: web, port: 80, reaches: [node-2]}
  - connect: {service: api, port: 80, reaches: [node-2]}
