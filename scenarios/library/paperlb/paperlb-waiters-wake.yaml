description: A waiting Service is served at once when a config appears, the range grows or a port is freed.
tags: [upstream-fault-5, ports]
provider: paperlb
requires: [lbsim-controller]
steps:
  - service: {name: a, ports: [80]}
  - expect: {event: service/a, type: Warning, reason: NoUsableConfig}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: edge, namespace: paperlb-system}
      spec:
        default: true
        host: 192.0.2.10
        httpUpdaterURL: ${cloud.url}/api/v1/lb
        portRange: {low: 9000, high: 9000}
  - expect: {object: service/a, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9000}]}]}}}}
  - service: {name: b, ports: [80]}
  - expect: {event: service/b, type: Warning, reason: NoFreePort, message: 9000-9000}
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {portRange: {high: 9001}}}}
  - expect: {object: service/b, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9001}]}]}}}}
  - service: {name: c, ports: [80]}
  - expect: {event: service/c, type: Warning, reason: NoFreePort}
  - delete: service/a
  - expect: {object: service/c, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9000}]}]}}}}
