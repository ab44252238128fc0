description: >-
  A Service asks for ClientIP affinity, which a proxy that takes the nodes in turn breaks. It is told so (or, on cloudscale, gets source_ip pools).
tags: [drop-in]
provider: paperlb
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec: {default: true, host: 192.0.2.20, httpUpdaterURL: "http://updater.example/api/v1/lb", portRange: {low: 9100, high: 9299}}
  - service: {name: web, ports: [80], spec: {sessionAffinity: ClientIP}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - expect: {event: service/web, type: Warning, within: 6m}
