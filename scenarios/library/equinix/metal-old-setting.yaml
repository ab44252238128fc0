description: The old `namespace:name` form of the load balancer setting names MetalLB's ConfigMap.
tags: [upstream-fault-16, mode]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "metallb-system:pools"}
steps:
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - expect: {object: configmap/metallb-system/pools, matches: {data: {config: {$not: null}}}}
