description: The status says Proxy, so that kube-proxy leaves the proxy's address alone.
tags: [upstream-fault-15]
provider: paperlb
requires: [lbsim-controller]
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
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ipMode: Proxy, ports: [{port: 9000}]}]}}}}
