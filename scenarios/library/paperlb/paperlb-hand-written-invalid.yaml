description: An object that nginx would reject is never pushed, so it cannot block the others. Its last backend stays.
tags: [upstream-fault-13, objects]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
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
  - patch: {object: loadbalancer/manual, merge: {spec: {targets: []}}}
  - expect: {event: loadbalancer/manual, type: Warning, reason: InvalidSpec, message: "no target"}
  - expect: {object: loadbalancer/manual, matches: {status: {phase: PENDING}}}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: zero}
      spec:
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 0
        protocol: TCP
        targets: [{host: 203.0.113.1, port: 8080}]
  - expect: {event: loadbalancer/zero, type: Warning, reason: InvalidSpec, message: "port 0"}
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - expect: {cloud: backends, matches: {lbPort: 7000, serving: true}, count: 1}
