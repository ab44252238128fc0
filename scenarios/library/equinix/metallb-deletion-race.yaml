description: >-
  A deletion ends although MetalLB keeps putting back the status of an address in the user's pool.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
steps:
  - apply: {apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {namespace: metallb-system, name: office}, spec: {addresses: [203.0.113.252/31]}}
  - service: {name: web, ports: [80], spec: {loadBalancerIP: 203.0.113.252}}
  - settle
  - delete: service/web
  - expect: {object: service/web, absent: true, within: 4s}
