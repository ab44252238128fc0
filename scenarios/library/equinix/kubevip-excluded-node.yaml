description: >-
  A node that is excluded from load balancers stops announcing. It keeps its session and annotations.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "kube-vip://"}}
steps:
  - service: {name: web, ports: [80]}
  - settle
  - patch: {object: node/node-1, merge: {metadata: {labels: {node.kubernetes.io/exclude-from-external-load-balancers: ""}}}}
  - connect: {service: web, port: 80, reaches: [node-2, node-3]}
