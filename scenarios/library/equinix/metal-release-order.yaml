description: The pool of a deleted Service cannot be removed for a while. The address and the finalizer stay until it is.
tags: [upstream-fault-7, faults]
provider: equinix
steps:
  - service: {name: web, ports: [80]}
  - settle
  - fault: {api: kubernetes, request: WRITE /api/v1/namespaces/*/configmaps/*, effect: 503, times: always}
  - delete: service/web
  - expect: {cloud: ips, count: 1, for: 5s}
  - heal
  - fault: {request: DELETE /metal/v1/ips/*, effect: lose-reply}
  - expect: {object: service/web, absent: true}
  - expect: {cloud: ips, count: 0}
