description: >-
  A Service asks for a pool, and the ConfigMap is gone. The Warning names the ConfigMap.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: metallb:///lb/pools}}
nodes: 1
steps:
  - service: {name: web, ports: [80], annotations: {metallb.io/address-pool: office}}
  - delete: configmap/lb/pools
