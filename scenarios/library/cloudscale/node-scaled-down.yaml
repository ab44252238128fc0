description: The autoscaler marks a node for deletion, which drains it from the pool. Cordoning a node does not.
tags: [nodes]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - patch: {object: node/node-1, merge: {spec: {unschedulable: true}}}
  - patch: {object: node/node-2, merge: {spec: {taints: [{key: ToBeDeletedByClusterAutoscaler, effect: NoSchedule}]}}}
  - settle
  - connect: {service: web, port: 80, reaches: [node-1, node-3]}
