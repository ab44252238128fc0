description: An object with no Service or config is pushed, pushed again when it is edited, and cleaned up.
tags: [upstream-fault-7, objects]
provider: paperlb
steps:
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: manual}
      spec:
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 7000
        protocol: TCP
        targets: [{host: 203.0.113.1, port: 8080}]
  - expect: {object: loadbalancer/manual, matches: {status: {phase: READY}}}
  - expect: {cloud: backends, matches: {backendName: default_manual, lbPort: 7000, serving: true}, count: 1}
  - patch: {object: loadbalancer/manual, merge: {spec: {port: 7001, protocol: udp}}}
  - expect: {cloud: backends, matches: {lbPort: 7001, lbProtocol: UDP}, count: 1}
  - delete: loadbalancer/manual
  - expect: {object: loadbalancer/manual, absent: true}
  - expect: {cloud: backends, matches: {}, count: 0}
