description: A port that a Service drops is closed, although its status cannot be written.
tags: [faults]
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
  - service: {name: web, ports: [80, 443]}
  - settle
  - fault: {api: kubernetes, request: PATCH /api/v1/namespaces/default/services/web/status, effect: 403, times: always}
  - service: {name: web, ports: [443]}
  - expect: {cloud: backends, matches: {}, count: 1}
  - heal
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3]}
