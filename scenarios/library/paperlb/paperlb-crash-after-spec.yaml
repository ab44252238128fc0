description: The controller dies right after it has changed a READY object. The new spec is pushed all the same.
tags: [upstream-fault-7, faults]
provider: paperlb
nodes: 2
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
      request: WRITE /apis/lb.paperlb.com/v1alpha1/namespaces/*/loadbalancers/*
      effect: crash-after
  - node: {remove: node-2}
  - settle
  - connect: {service: web, port: 80, reaches: [node-1]}
