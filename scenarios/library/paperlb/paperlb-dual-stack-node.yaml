description: >-
  A node has a private IPv4 and a public IPv6 address. An IPv4 Service has node ports on IPv4 only, so that is the target.
tags: [drop-in]
provider: paperlb
nodes: 1
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec: {default: true, host: 192.0.2.20, httpUpdaterURL: "http://updater.example/api/v1/lb", portRange: {low: 9100, high: 9299}}
  - patch: {object: node/node-1, merge: {status: {addresses: [{type: InternalIP, address: "${nodes.node-1.private-ip}"}, {type: ExternalIP, address: "2001:db8:2::7"}]}}}
  - service: {name: web, ports: [80], spec: {ipFamilyPolicy: SingleStack, ipFamilies: [IPv4]}}
  - expect: {object: loadbalancer/web, matches: {spec: {targets: [{host: "${nodes.node-1.private-ip}"}]}}, within: 1m}
