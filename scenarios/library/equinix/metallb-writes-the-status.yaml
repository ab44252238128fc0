description: >-
  MetalLB alone writes the status: of a Service with an Elastic IP, of one in the user's pool, and of the control
  plane's mirror, which it refuses and which is served all the same.
tags: [drop-in]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true", METAL_EIP_TAG: api, METAL_API_SERVER_PORT: "8443"}
nodes: [{name: cp-1, control-plane: true}]
steps:
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, tags: [api]}}
  - apply: {apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {namespace: metallb-system, name: office}, spec: {addresses: [203.0.113.248/29], autoAssign: false}}
  - service: {name: web, ports: [80]}
  - service: {name: named, ports: [80], spec: {loadBalancerIP: 203.0.113.252}}
  - service: {name: pooled, ports: [80], annotations: {metallb.io/address-pool: office}}
  - connect: {service: kube-system/cloud-provider-equinix-metal-kubernetes-external, port: 8443, reaches: [cp-1]}
  - settle
  - delete: service/named
  - delete: service/pooled
  - expect: {object: service/named, absent: true, within: 4s}
  - expect: {object: service/pooled, absent: true, within: 4s}
  - expect: {api: kubernetes, requests: WRITE /api/v1/namespaces/*/services/*/status, count: 0}
