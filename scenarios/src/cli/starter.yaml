# Run it with `lbsim run FILE -v`, then on more schedules with `--seeds 100`.
description: A Service is served although the reply to its create is lost, follows a new node, and leaves nothing behind.
provider: cloudscale
nodes: 2
steps:
  # A fault waits for the request that it names.
  - fault: {request: POST /v1/load-balancers, effect: lose-reply}
  # For a manifest of your own, use `apply: app.yaml`.
  - service: {name: web, ports: [80]}
  # `settle`, `expect` and `connect` wait until they hold.
  - settle
  - expect: {cloud: load-balancers, count: 1}
  - node: {add: node-3}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - delete: service/web
  - expect: {cloud: load-balancers, count: 0}
