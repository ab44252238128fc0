description: A Service with a class belongs to another controller. A class can only come or go with a change of type.
tags: [live-change]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], spec: {loadBalancerClass: example.com/other}}
  - settle
  - expect: {object: service/web, matches: {metadata: {finalizers: []}}}
  - expect: {requests: WRITE /**, count: 0}
  - patch: {object: service/web, merge: {spec: {type: NodePort, loadBalancerClass: null}}}
  - patch: {object: service/web, merge: {spec: {type: LoadBalancer}}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - settle
  - patch: {object: service/web, merge: {spec: {type: NodePort}}}
  - patch: {object: service/web, merge: {spec: {type: LoadBalancer, loadBalancerClass: example.com/other}}}
  - expect: {cloud: load-balancers, count: 0}
  - expect: {object: service/web, matches: {metadata: {finalizers: []}}}
