description: >-
  A Service that asks for a user's pool is MetalLB's to serve. A bought address in loadBalancerIP makes MetalLB refuse
  it.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
steps:
  - apply: {apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {namespace: metallb-system, name: office}, spec: {addresses: [203.0.113.252/31], autoAssign: false}}
  - service: {name: web, ports: [80], annotations: {metallb.io/address-pool: office}}
  - wait: 1m
  - expect: {cloud: ips, count: 0, within: 1m}
  - expect: {object: service/web, matches: {spec: {loadBalancerIP: null}}}
