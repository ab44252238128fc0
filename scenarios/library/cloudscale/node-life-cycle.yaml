description: A node that is unwell or switched off stays a member. One that is removed does not, and a new one joins.
tags: [nodes, smoke]
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - node: {not-ready: node-1}
  - expect: {cloud: members, count: 3, for: 2s}
  - node: {ready: node-1}
  - node: {stop: node-2}
  - expect: {object: node/node-2, matches: {spec: {taints: &shutdown [{key: node.cloudprovider.kubernetes.io/shutdown}]}}}
  - connect: {service: web, port: 80, reaches: [node-1, node-3]}
  - node: {start: node-2}
  - expect: {object: node/node-2, matches: {spec: {taints: {$not: *shutdown}}}}
  - expect: {requests: DELETE /**, count: 0}
  - node: {remove: node-3}
  - node: {add: node-4}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-4]}
  - expect: {cloud: members, count: 3}
