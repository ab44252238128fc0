description: >-
  A node that is excluded, being scaled down or not ready gets no traffic. One with only an InternalIP gets it while
  no other has an ExternalIP.
tags: [upstream-fault-12, nodes]
provider: paperlb
requires: [lbsim-controller]
nodes: 4
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - patch: {object: node/node-1, merge: {status: {addresses: [{type: InternalIP, address: 203.0.113.1}]}}}
  - connect: {service: web, port: 80, reaches: [node-2, node-3, node-4]}
  - patch: {object: node/node-2, merge: {metadata: {labels: {node.kubernetes.io/exclude-from-external-load-balancers: ""}}}}
  - patch: {object: node/node-3, merge: {spec: {taints: [{key: ToBeDeletedByClusterAutoscaler, effect: NoSchedule}]}}}
  - node: {not-ready: node-4}
  - settle
  - connect: {service: web, port: 80, reaches: [node-1]}
  - node: {ready: node-4}
  - connect: {service: web, port: 80, reaches: [node-4]}
