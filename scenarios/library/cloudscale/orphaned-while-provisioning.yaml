description: A Service loses its finalizer and is deleted while its load balancer is still provisioning. The orphan is collected once the cloud allows it.
provider: cloudscale
requires: [sim, lbsim-controller]
cloud: {provisioning: 1m30s}
nodes: 1
steps:
  - settle
  - wait: 21s
  - service: {name: web, ports: [80]}
  - wait: 1s
  - patch: {object: service/web, merge: {metadata: {finalizers: null}}}
  - delete: service/web
