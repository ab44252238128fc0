description: Two hand-written objects swap their ports, and the proxy never has two listeners on one.
tags: [objects]
provider: paperlb
requires: [lbsim-controller]
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: a}
      spec:
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 9000
        protocol: TCP
        targets: [{host: 203.0.113.1, port: 8080}]
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: b}
      spec:
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 9001
        protocol: TCP
        targets: [{host: 203.0.113.1, port: 8080}]
  - settle
  - patch: {object: loadbalancer/a, merge: {spec: {port: 9001}}}
  - patch: {object: loadbalancer/b, merge: {spec: {port: 9000}}}
  - expect: {cloud: backends, matches: {backendName: default_a, lbPort: 9001, serving: true}, count: 1}
  - expect: {cloud: backends, matches: {backendName: default_b, lbPort: 9000, serving: true}, count: 1}
