description: Someone else's finalizer keeps a deleted Service around. It must not go on showing a released address.
tags: [live-change]
provider: cloudscale
steps:
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, finalizers: [example.com/hold]}
      spec: {type: LoadBalancer, ports: [{port: 80}]}
  - settle
  - delete: service/web
  - expect: {cloud: load-balancers, count: 0}
  - expect:
      object: service/web
      matches: {metadata: {finalizers: {$exactly: [example.com/hold]}}, status: {loadBalancer: {ingress: null}}}
