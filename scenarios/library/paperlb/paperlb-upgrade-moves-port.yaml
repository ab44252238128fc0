description: >-
  A port that clients use survives the upgrade, although the range was narrowed long ago. Upstream goes on serving it.
tags: [drop-in]
provider: paperlb
steps:
  - controller: stop
  - include: steps/config.yaml
  - service: {name: web, ports: [80]}
  - expect: {object: service/web, save: web}
  - apply:
      apiVersion: lb.paperlb.com/v1alpha1
      kind: LoadBalancer
      metadata: {name: web, finalizers: [lb.paperlb.com/lb-finalizer], ownerReferences: [{apiVersion: v1, kind: Service, name: web, uid: "${web.metadata.uid}", controller: true}]}
      spec: {configName: edge, httpUpdater: {url: "${cloud.url}/api/v1/lb"}, host: 192.0.2.10, port: 8100, protocol: TCP, targets: [{host: "${nodes.node-1.public-ip}", port: "${web.spec.ports.0.nodePort}"}]}
  - patch: {object: service/web, merge: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 8100, protocol: TCP}]}]}}}}
  - controller: start
  - wait: 1m
  - expect: {cloud: backends, matches: {lbPort: 8100, serving: true}, count: 1, within: 1m}
