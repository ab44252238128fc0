description: A Service is a NodePort for a while. When it is a LoadBalancer again, it gets one new load balancer.
tags: [upstream-fault-2, live-change]
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - settle
  - patch: {object: service/web, merge: {spec: {type: NodePort}}}
  - settle
  - patch: {object: service/web, merge: {spec: {type: LoadBalancer}}}
  - settle
  - expect: {requests: POST /v1/load-balancers, count: 2}
