description: The finalizer is stripped and the type changed. The delete lands late, after a restart and a change back.
tags: [faults]
provider: cloudscale
requires: [sim, lbsim-controller]
steps:
  - service: {name: web, ports: [80]}
  - settle
  - fault: {request: DELETE /v1/load-balancers/*, effect: late, by: 60s}
  - patch: {object: service/web, merge: {metadata: {finalizers: null}, spec: {type: NodePort}}}
  - wait: 2s
  - controller: restart
  - patch: {object: service/web, merge: {spec: {type: LoadBalancer}}}
  - settle
  - expect: {cloud: load-balancers, count: 1}
