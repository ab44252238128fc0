description: Someone else's finalizer keeps a deleted Service around. Its address is withdrawn before it is released.
tags: [live-change]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: web, finalizers: [example.com/hold]}
      spec: {type: LoadBalancer, ports: [{port: 80}]}
  - settle
  - fault: {request: DELETE /v1/load-balancers/*, effect: 503, times: always}
  - delete: service/web
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: null}}}}
  - expect: {cloud: load-balancers, count: 1}
  - expect: {event: service/web, type: Warning}
  - heal
  - expect: {cloud: load-balancers, count: 0}
  - expect:
      object: service/web
      matches: {metadata: {finalizers: {$exactly: [example.com/hold]}}, status: {loadBalancer: {ingress: null}}}
