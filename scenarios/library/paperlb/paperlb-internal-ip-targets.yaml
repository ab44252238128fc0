description: >-
  Where other nodes have an ExternalIP, one with only an InternalIP is left out, as upstream does; an outside proxy
  cannot reach it.
tags: [drop-in]
provider: paperlb
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec: {default: true, host: 192.0.2.10, httpUpdaterURL: "${cloud.url}/api/v1/lb", portRange: {low: 9000, high: 9010}}
  - patch: {object: node/node-3, merge: {status: {addresses: [{type: InternalIP, address: "${nodes.node-3.private-ip}"}]}}}
  - service: {name: dns, ports: [53/udp]}
  - wait: 1m
  - expect: {cloud: backends, matches: {upstreamServers: {$exactly: [{host: "${nodes.node-1.public-ip}"}, {host: "${nodes.node-2.public-ip}"}]}}, within: 1m}
