description: >-
  MetalLB refuses a ConfigMap that drops a pool in use, and goes on assigning from it. The deletion of that pool's
  Service still ends.
tags: [drop-in, deletion]
provider: equinix
nodes: 1
steps:
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: config, namespace: metallb-system}
      data: {config: "address-pools: [{name: office, protocol: layer2, addresses: [203.0.113.252/30]}]"}
  - service: {name: web, ports: [80], annotations: {metallb.io/address-pool: office}}
  - settle
  - patch: {object: configmap/metallb-system/config, merge: {data: {config: ""}}}
  - delete: service/web
  - expect: {object: service/web, absent: true, within: 1m}
