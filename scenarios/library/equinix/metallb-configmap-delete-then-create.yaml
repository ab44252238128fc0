description: >-
  Up to 0.12, MetalLB refuses a ConfigMap that drops an address in use. So the address is withdrawn first, although
  a finalizer keeps its Service, and the next Service is served.
tags: [drop-in]
provider: equinix
steps:
  - service: {name: web, ports: [80]}
  - settle
  - patch: {object: service/web, merge: {metadata: {finalizers: [service.kubernetes.io/load-balancer-cleanup, example.com/hold]}}}
  - delete: service/web
  - expect: {cloud: ips, count: 0}
  - service: {name: api, ports: [80]}
  - connect: {service: api, port: 80, reaches: [node-1, node-2, node-3]}
