description: Services are given ports around a hand-written object. One that asks for a Service's port waits for it.
tags: [upstream-fault-1, objects]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: first}
      spec:
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 9000
        protocol: TCP
        targets: [{host: 203.0.113.1, port: 8080}]
  - settle
  - service: {name: web, ports: [80]}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9001}]}]}}}}
  - keep: {service: web, port: 80}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: second}
      spec:
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 9001
        protocol: TCP
        targets: [{host: 203.0.113.1, port: 8080}]
  - expect: {event: loadbalancer/second, type: Warning, reason: PortTaken, message: default/web}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: datagrams}
      spec:
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 9001
        protocol: UDP
        targets: [{host: 203.0.113.1, port: 8080}]
  - expect: {object: loadbalancer/datagrams, matches: {status: {phase: READY}}}
  - release
  - delete: service/web
  - expect: {object: loadbalancer/second, matches: {status: {phase: READY}}}
