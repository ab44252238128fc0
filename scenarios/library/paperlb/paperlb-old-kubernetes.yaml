description: An API server that drops ipMode does not cause endless writes.
tags: [upstream-fault-15]
provider: paperlb
kubernetes: "1.29"
requires: [sim, lbsim-controller]
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec:
        default: true
        host: 192.0.2.10
        httpUpdaterURL: ${cloud.url}/api/v1/lb
        portRange: {low: 9000, high: 9010}
  - service: {name: web, ports: [80]}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ipMode: null, ports: [{port: 9000}]}]}}}}
