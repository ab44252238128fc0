description: An IPv6 target is pushed in brackets, and an IPv6 host is published.
tags: [upstream-fault-13, nodes]
provider: paperlb
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec:
        default: true
        host: "2001:db8::10"
        httpUpdaterURL: ${cloud.url}/api/v1/lb
        portRange: {low: 9000, high: 9010}
  - patch: {object: node/node-1, merge: {status: {addresses: [{type: ExternalIP, address: "2001:db8::1"}]}}}
  - service: {name: web, ports: [80]}
  - expect: {cloud: backends, matches: {upstreamServers: [{host: "[2001:db8::1]"}], serving: true}, count: 1}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: "2001:db8::10", ports: [{port: 9000}]}]}}}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
