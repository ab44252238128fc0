description: >-
  The public address of a deleted node is no target, as a stranger gets it next. Keep last targets only while their
  Nodes exist.
tags: [safety]
provider: paperlb
nodes: 1
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec: {default: true, host: 192.0.2.10, httpUpdaterURL: "${cloud.url}/api/v1/lb", portRange: {low: 9000, high: 9010}}
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: backends, save: before}
  - node: {remove: node-1}
  - expect: {cloud: backends, matches: {upstreamServers: [{host: "${before.upstreamServers.0.host}"}]}, count: 0}
