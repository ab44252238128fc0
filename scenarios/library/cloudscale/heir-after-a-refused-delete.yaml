description: The API refuses to delete an orphan. As no delete can be on its way, a new Service may still adopt it.
tags: [faults, adoption]
provider: cloudscale
requires: [sim, lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: load-balancers, save: orphan}
  - fault: {request: DELETE /v1/load-balancers/*, effect: 403, times: always}
  - controller: stop
  - patch: {object: service/web, merge: {metadata: {finalizers: null}}}
  - delete: service/web
  - controller: start
  - expect: {log: could not clean up after a Service}
  - service: {name: heir, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${orphan.uuid}"}}
  - expect: {object: service/heir, matches: {status: {loadBalancer: {ingress: [{ip: "${orphan.vip_addresses.0.address}"}]}}}}
