description: A load balancer is deleted, and the reply is lost. The Service goes all the same.
tags: [upstream-fault-24, faults]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da"}
steps:
  - service: {name: web, ports: [80]}
  - settle
  - fault: {request: DELETE /v1/loadbalancers/*, effect: lose-reply}
  - delete: service/web
  - settle
  - expect: {cloud: load-balancers, count: 0}
