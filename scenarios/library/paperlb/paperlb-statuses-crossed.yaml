description: Two Services show each other's port, as after a restore. Each gets its own back.
tags: [ports, drift]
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
  - service: {name: a, ports: [80]}
  - settle
  - service: {name: b, ports: [80]}
  - settle
  - controller: stop
  - patch:
      object: service/a
      merge: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9001, protocol: TCP}]}]}}}
  - patch:
      object: service/b
      merge: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9000, protocol: TCP}]}]}}}
  - controller: start
  - expect: {object: service/a, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: {$exactly: [{port: 9000}]}}]}}}}
  - expect: {object: service/b, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: {$exactly: [{port: 9001}]}}]}}}}
