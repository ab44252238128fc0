description: >-
  The oldest default serves Services that name no config. A name has no fallback, and other namespaces do not count.
tags: [config]
provider: paperlb
requires: [lbsim-controller]
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: stray, namespace: default}
      spec:
        default: true
        host: 192.0.2.30
        httpUpdaterURL: ${cloud.url}/api/v1/lb
        portRange: {low: 9000, high: 9010}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: old, namespace: paperlb-system}
      spec:
        default: true
        host: 192.0.2.10
        httpUpdaterURL: ${cloud.url}/api/v1/lb
        portRange: {low: 9000, high: 9010}
  - wait: 2s
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: new, namespace: paperlb-system}
      spec:
        default: true
        host: 192.0.2.20
        httpUpdaterURL: http://second.paperlb.invalid:3000/api/v1/lb
        portRange: {low: 9000, high: 9010}
  - settle
  - service: {name: web, ports: [80]}
  - service: {name: api, ports: [80], annotations: {lb.paperlb.com/config-name: new}}
  - service: {name: lost, ports: [80], annotations: {lb.paperlb.com/config-name: stray}}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9000}]}]}}}}
  - expect: {object: service/api, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.20, ports: [{port: 9000}]}]}}}}
  - connect: {service: api, port: 80, reaches: [node-1, node-2, node-3]}
  - expect: {event: service/lost, type: Warning, reason: NoUsableConfig, message: paperlb-system/stray}
  - expect: {object: service/lost, matches: {status: {loadBalancer: {ingress: null}}}}
