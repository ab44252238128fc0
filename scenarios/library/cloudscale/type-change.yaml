description: A Service stops being a LoadBalancer, and later is one again. Nothing of the first life is left over.
tags: [upstream-fault-2, live-change]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80]}
  - settle
  - patch: {object: service/web, merge: {spec: {type: NodePort}}}
  - expect: {cloud: load-balancers, count: 0}
  - expect:
      object: service/web
      matches:
        metadata: {finalizers: [], annotations: {k8s.cloudscale.ch/loadbalancer-uuid: null}}
        status: {loadBalancer: {ingress: []}}
  - patch: {object: service/web, merge: {spec: {type: LoadBalancer}}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - settle
  - expect: {requests: POST /v1/load-balancers, count: 2}
