description: >-
  Every kind of request that the controller makes, in a namespace other than its own. On a real cluster, the chart's
  RBAC has to allow each.
tags: [upstream-fault-16]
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
        portRange: {low: 9000, high: 9000}
  - service: {name: shop/web, ports: [80, 443]}
  - expect: {event: service/shop/web, type: Warning, reason: NoFreePort}
  - node: {remove: node-3}
  - connect: {service: shop/web, port: 80, reaches: [node-1, node-2]}
  - service: {name: shop/web, ports: [80], spec: {type: ClusterIP}}
  - expect: {object: loadbalancer/shop/web, absent: true}
