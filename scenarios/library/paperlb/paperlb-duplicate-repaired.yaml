description: Upstream has given two Services one port. The older object keeps it and the younger moves.
tags: [upstream-fault-1, ports, migration]
provider: paperlb
requires: [lbsim-controller]
steps:
  - controller: stop
  - include: steps/config.yaml
  - service: {name: old, ports: [80]}
  - expect: {object: service/old, matches: {}, save: old}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata:
        name: old
        finalizers: [lb.paperlb.com/lb-finalizer]
        ownerReferences:
          - {apiVersion: v1, kind: Service, name: old, uid: "${old.metadata.uid}", controller: true}
      spec:
        configName: edge
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 9000
        protocol: TCP
        targets: [{host: "${nodes.node-1.public-ip}", port: "${old.spec.ports.0.nodePort}"}]
  - patch: {object: loadbalancer/old, merge: {status: {phase: READY, targetCount: 1}}}
  - cloud:
      create: backends
      with:
        backendName: default_old
        lbPort: 9000
        lbProtocol: TCP
        upstreamServers: [{host: "${nodes.node-1.public-ip}", port: "${old.spec.ports.0.nodePort}"}]
  - patch:
      object: service/old
      merge: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9000, protocol: TCP}]}]}}}
  - wait: 2s
  - service: {name: new, ports: [80]}
  - expect: {object: service/new, matches: {}, save: new}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata:
        name: new
        finalizers: [lb.paperlb.com/lb-finalizer]
        ownerReferences:
          - {apiVersion: v1, kind: Service, name: new, uid: "${new.metadata.uid}", controller: true}
      spec:
        configName: edge
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 9000
        protocol: TCP
        targets: [{host: "${nodes.node-1.public-ip}", port: "${new.spec.ports.0.nodePort}"}]
  - patch: {object: loadbalancer/new, merge: {status: {phase: READY, targetCount: 1}}}
  - cloud:
      create: backends
      with:
        backendName: default_new
        lbPort: 9000
        lbProtocol: TCP
        upstreamServers: [{host: "${nodes.node-1.public-ip}", port: "${new.spec.ports.0.nodePort}"}]
  - patch:
      object: service/new
      merge: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9000, protocol: TCP}]}]}}}
  - expect: {cloud: backends, matches: {backendName: default_new, serving: false}, count: 1}
  - controller: start
  - expect: {object: service/new, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9001}]}]}}}}
  - expect: {object: service/old, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9000}]}]}}}}
  - connect: {service: old, port: 80, reaches: [node-1, node-2, node-3]}
  - connect: {service: new, port: 80, reaches: [node-1, node-2, node-3]}
