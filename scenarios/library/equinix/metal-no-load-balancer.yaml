description: With no load balancer set, nodes are initialised, Services are left alone, and the project's BGP stays off.
tags: [upstream-fault-28, mode]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: ""}
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {requests: WRITE /metal/v1/**, count: 0}
  - expect: {object: node/node-1, matches: {spec: {providerID: "equinixmetal://${nodes.node-1.id}"}}}
