description: >-
  Upstream has pushed the protocol HTTP, which is served as TCP, and port 0. The port is held, and both can be deleted.
tags: [migration, objects]
provider: paperlb
requires: [lbsim-controller]
steps:
  - controller: stop
  - include: steps/config.yaml
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: http, finalizers: [lb.paperlb.com/lb-finalizer]}
      spec:
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 9000
        protocol: HTTP
        targets: [{host: 203.0.113.1, port: 8080}]
  - cloud:
      create: backends
      with: {backendName: default_http, lbPort: 9000, lbProtocol: HTTP, upstreamServers: [{host: 203.0.113.1, port: 8080}]}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: zero, finalizers: [lb.paperlb.com/lb-finalizer]}
      spec:
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 0
        protocol: TCP
        targets: [{host: 203.0.113.1, port: 8080}]
  - cloud:
      create: backends
      with: {backendName: default_zero, lbPort: 0, lbProtocol: TCP, upstreamServers: [{host: 203.0.113.1, port: 8080}]}
  - controller: start
  - service: {name: web, ports: [80]}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: {$exactly: [{port: 9001}]}}]}}}}
  - delete: loadbalancer/http
  - delete: loadbalancer/zero
  - settle
  - expect: {cloud: backends, matches: {}, count: 1}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
