description: Members follow a node's labels as soon as they change.
tags: [upstream-fault-17, nodes]
provider: cloudscale
requires: [lbsim-controller]
nodes: [{name: node-1, labels: {role: edge}}, node-2]
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-node-selector: role=edge}}
  - settle
  - patch: {object: node/node-2, merge: {metadata: {labels: {role: edge}}}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2], within: 30s}
  - patch: {object: node/node-1, merge: {metadata: {labels: {role: null}}}}
  - connect: {service: web, port: 80, reaches: [node-2], within: 30s}
