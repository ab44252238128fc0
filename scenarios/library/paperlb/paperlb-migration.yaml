description: What upstream built is taken over with no gap, even though the updater URL was changed meanwhile.
tags: [migration, upstream-fault-10]
provider: paperlb
requires: [lbsim-controller]
steps:
  - controller: stop
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - expect: {object: service/web, matches: {}, save: web}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata:
        name: web
        finalizers: [lb.paperlb.com/lb-finalizer]
        ownerReferences:
          - {apiVersion: v1, kind: Service, name: web, uid: "${web.metadata.uid}", controller: true}
      spec:
        configName: edge
        httpUpdater: {url: "${cloud.url}/api/v1/lb"}
        host: 192.0.2.10
        port: 9007
        protocol: TCP
        targets: [{host: "${nodes.node-1.public-ip}", port: "${web.spec.ports.0.nodePort}"}]
  - patch: {object: loadbalancer/web, merge: {status: {phase: READY, targetCount: 1}}}
  - cloud:
      create: backends
      with:
        backendName: default_web
        lbPort: 9007
        lbProtocol: TCP
        upstreamServers: [{host: "${nodes.node-1.public-ip}", port: "${web.spec.ports.0.nodePort}"}]
  - patch:
      object: service/web
      merge: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9007, protocol: TCP}]}]}}}
  - keep: {service: web, port: 80}
  - patch: {object: loadbalancerconfig/paperlb-system/edge, merge: {spec: {httpUpdaterURL: "http://second.paperlb.invalid:3000/api/v1/lb"}}}
  - controller: start
  - expect: {cloud: backends, matches: {updater: "http://second.paperlb.invalid:3000/api/v1/lb", lbPort: 9007}, count: 1}
  - settle
  - expect: {cloud: backends, matches: {}, count: 1}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9007}]}]}}}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
