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
  - service: {name: web, ports: [80]}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: manual}
      spec: {httpUpdater: {url: "${cloud.url}/api/v1/lb"}, port: 7000, targets: [{host: "2001:db8::1", port: 8080}]}
  - expect: {cloud: backends, matches: {upstreamServers: [{host: "[2001:db8::1]"}], serving: true}, count: 1}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: "2001:db8::10", ports: [{port: 9000}]}]}}}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
