description: >-
  While no object can be written, the backend still follows the nodes.
tags: [nodes, faults]
provider: paperlb
requires: [sim, lbsim-controller]
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec: {default: true, host: 192.0.2.10, httpUpdaterURL: "${cloud.url}/api/v1/lb", portRange: {low: 9000, high: 9010}}
  - service: {name: web, ports: [80]}
  - settle
  - fault: {api: kubernetes, request: PATCH /apis/lb.paperlb.com/**, effect: 403, times: always}
  - node: {add: node-4}
  - node: {remove: node-1}
  - connect: {service: web, port: 80, reaches: [node-2, node-3, node-4]}
  - expect: {event: service/web, type: Warning, reason: SyncLoadBalancerFailed}
