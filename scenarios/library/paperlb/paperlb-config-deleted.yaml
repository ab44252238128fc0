description: Without its config a Service keeps its port, and can still be deleted.
tags: [config]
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
  - service: {name: web, ports: [80]}
  - keep: {service: web, port: 80}
  - delete: loadbalancerconfig/paperlb-system/edge
  - expect: {event: service/web, type: Warning, reason: NoUsableConfig}
  - node: {not-ready: node-1}
  - connect: {service: web, port: 80, reaches: [node-2, node-3]}
  - release
  - delete: service/web
  - expect: {cloud: backends, matches: {}, count: 0}
