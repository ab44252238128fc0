description: >-
  The create of an object is held up, and lands after its port has gone to another Service. That one keeps it.
tags: [upstream-fault-1, ports]
provider: paperlb
steps:
  - include: steps/config.yaml
  - settle
  - fault:
      api: kubernetes
      request: POST /apis/lb.paperlb.com/v1alpha1/namespaces/*/loadbalancers
      effect: late
      by: 8s
  - service: {name: b, ports: [80]}
  - wait: 1s
  - controller: stop
  - patch: {object: service/b, merge: {metadata: {annotations: {lb.paperlb.com/config-name: missing}}}}
  - service: {name: a, ports: [80]}
  - controller: start
  - connect: {service: a, port: 80, reaches: [node-1, node-2, node-3]}
  - keep: {service: a, port: 80}
  - settle
  - patch: {object: service/b, merge: {metadata: {annotations: null}}}
  - connect: {service: b, port: 80, reaches: [node-1, node-2, node-3]}
