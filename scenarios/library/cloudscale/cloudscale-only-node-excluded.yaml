description: >-
  The only node is excluded from the start. The Service says that no node is eligible, and is served once the label goes.
tags: [drop-in]
provider: cloudscale
nodes: [{name: solo, labels: {node.kubernetes.io/exclude-from-external-load-balancers: ""}}]
steps:
  - service: {name: web, ports: [80]}
  - expect: {event: service/web, type: Warning, reason: UnAvailableLoadBalancer, within: 6m}
  - patch: {object: node/solo, merge: {metadata: {labels: {node.kubernetes.io/exclude-from-external-load-balancers: null}}}}
  - connect: {service: web, port: 80, reaches: [solo], within: 1m}
