description: >-
  A lagging watch replays an object that is gone. Its backend must not come back onto a port that has a new holder.
tags: [upstream-fault-1, faults]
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
        portRange: {low: 9000, high: 9000}
  - fault: {api: kubernetes, watch: loadbalancers, effect: lag, by: 5s, times: always}
  - service: {name: a, ports: [80]}
  - connect: {service: a, port: 80, reaches: [node-1, node-2, node-3]}
  - service: {name: a, ports: [80], spec: {type: ClusterIP}}
  - service: {name: b, ports: [80]}
  - connect: {service: b, port: 80, reaches: [node-1, node-2, node-3]}
  - keep: {service: b, port: 80}
  - wait: 10s
