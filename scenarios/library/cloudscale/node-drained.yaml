description: A node that is cordoned and drained stays a member. So does one that crashes, whose monitor takes it out of rotation.
tags: [nodes, smoke]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], spec: {externalTrafficPolicy: Local}}
  - settle
  - keep: {service: web, port: 80}
  - node: {cordon: node-1}
  - node: {drain: node-1}
  - expect: {object: node/node-1, matches: {spec: {unschedulable: true}}}
  - expect: {cloud: members, count: 3, for: 2s}
  - node: {uncordon: node-1}
  - expect: {object: node/node-1, matches: {spec: {unschedulable: {$not: true}}}}
  - node: {crash: node-2}
  - connect: {service: web, port: 80, reaches: [node-1, node-3]}
  - expect: {cloud: members, count: 3}
  - node: {start: node-2}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
