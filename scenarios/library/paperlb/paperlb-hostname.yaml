description: A host that is a DNS name is published as a hostname.
tags: [upstream-fault-4]
provider: paperlb
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec:
        default: true
        host: LB.example.com
        httpUpdaterURL: ${cloud.url}/api/v1/lb
        portRange: {low: 9000, high: 9010}
  - service: {name: web, ports: [80]}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{hostname: lb.example.com, ip: null, ports: [{port: 9000}]}]}}}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
