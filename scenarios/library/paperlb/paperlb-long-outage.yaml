description: After an outage of an hour, the next attempt is at most a resync period away.
tags: [upstream-fault-17, faults]
provider: paperlb
requires: [sim]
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
  - fault: {request: POST /api/v1/lb, effect: lose-request, times: always}
  - service: {name: web, ports: [80]}
  - wait: 1h
  - heal
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3], within: 65s}
