description: A stopped device taints its Node, and a deleted one removes it. A failed one, which answers 403, changes nothing.
tags: [nodes]
provider: equinix
nodes: [node-1, node-2, {name: node-3, zone: ny5}]
steps:
  - settle
  - expect: {object: node/node-3, matches: {metadata: {labels: {topology.kubernetes.io/region: ny}}}}
  - node: {stop: node-1}
  - expect: {object: node/node-1, matches: {spec: {taints: [{key: node.cloudprovider.kubernetes.io/shutdown}]}}}
  - cloud: {update: devices, matches: {hostname: node-2}, with: {state: failed}}
  - node: {not-ready: node-2}
  - cloud: {delete: devices, matches: {hostname: node-3}}
  - node: {not-ready: node-3}
  - expect: {object: node/node-3, absent: true}
  - node: {start: node-1}
  - settle
  - expect: {object: node/node-2, matches: {}}
