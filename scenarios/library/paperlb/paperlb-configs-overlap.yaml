description: Two configs with one host share its ports, and so do two with one updater.
tags: [upstream-fault-2, ports]
provider: paperlb
steps:
  - include: steps/config.yaml
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: same-host, namespace: paperlb-system}
      spec:
        default: false
        host: 192.0.2.10
        httpUpdaterURL: ${cloud.url}/second/api/v1/lb
        portRange: {low: 9000, high: 9010}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancerConfig
      metadata: {name: same-updater, namespace: paperlb-system}
      spec:
        default: false
        host: 192.0.2.20
        httpUpdaterURL: ${cloud.url}/api/v1/lb
        portRange: {low: 9000, high: 9010}
  - service: {name: a, ports: [80]}
  - expect: {object: service/a, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9000}]}]}}}}
  - service: {name: b, ports: [80], annotations: {lb.paperlb.com/config-name: same-host}}
  - expect: {object: service/b, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9001}]}]}}}}
  - service: {name: c, ports: [80], annotations: {lb.paperlb.com/config-name: same-updater}}
  - expect: {object: service/c, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.20, ports: [{port: 9001}]}]}}}}
  - connect: {service: a, port: 80, reaches: [node-1, node-2, node-3]}
  - connect: {service: b, port: 80, reaches: [node-1, node-2, node-3]}
  - connect: {service: c, port: 80, reaches: [node-1, node-2, node-3]}
