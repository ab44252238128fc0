description: The controller dies right after it has changed a READY object. The new spec is pushed all the same.
tags: [upstream-fault-7, faults]
provider: paperlb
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
  - settle
  - fault:
      api: kubernetes
      request: PATCH /apis/lb.paperlb.com/v1alpha1/namespaces/*/loadbalancers/*
      effect: crash-after
  - node: {add: node-4}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3, node-4]}
