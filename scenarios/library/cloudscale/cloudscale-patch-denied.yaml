description: >-
  A policy denies the controller's writes to a live Service whose annotations a sync has reset. Its targets must still follow the nodes.
tags: [safety]
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - settle
  - fault: {api: kubernetes, request: WRITE /api/v1/namespaces/*/services/*, effect: 403, times: always, optional: true}
  - patch: {object: service/web, merge: {metadata: {annotations: null}}}
  - node: {add: node-4}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3, node-4], within: 12m}
