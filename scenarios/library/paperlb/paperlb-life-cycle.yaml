description: A Service gets the lowest port, an object and a backend. All three go with it.
tags: [smoke]
provider: paperlb
steps:
  - include: steps/config.yaml
  - service: {name: shop/web, ports: [80]}
  - expect: {object: service/shop/web, matches: {status: {loadBalancer: {ingress: [{ip: 192.0.2.10, ports: [{port: 9000}]}]}}}}
  - expect:
      object: loadbalancer/shop/web
      matches:
        metadata:
          finalizers: [lb.paperlb.com/lb-finalizer]
          ownerReferences: [{kind: Service, name: web, controller: true, blockOwnerDeletion: true}]
        spec: {configName: edge, host: 192.0.2.10, port: 9000, protocol: TCP}
        status: {phase: READY, targetCount: 3}
  - expect: {cloud: backends, matches: {backendName: shop_web, lbPort: 9000, lbProtocol: TCP, serving: true}, count: 1}
  - connect: {service: shop/web, port: 80, reaches: [node-1, node-2, node-3]}
  - delete: service/shop/web
  - expect: {object: loadbalancer/shop/web, absent: true}
  - expect: {cloud: backends, matches: {}, count: 0}
