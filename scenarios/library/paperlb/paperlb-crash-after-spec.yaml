description: The controller dies right after it has changed a READY object. The new spec is pushed all the same.
tags: [upstream-fault-7, faults]
provider: paperlb
nodes: 2
steps:
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - settle
  - fault:
      api: kubernetes
      request: WRITE /apis/lb.paperlb.com/v1alpha1/namespaces/*/loadbalancers/*
      effect: crash-after
  - node: {remove: node-2}
  - settle
  - connect: {service: web, port: 80, reaches: [node-1]}
