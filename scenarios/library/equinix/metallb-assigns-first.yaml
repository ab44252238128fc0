description: >-
  MetalLB gives a new Service an address from the user's pool at once. It moves to its Elastic IP, as under
  upstream.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
steps:
  - apply: {apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {namespace: metallb-system, name: office}, spec: {addresses: [203.0.113.248/29]}}
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: ips, count: 1, save: ip}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: "${ip.address}"}]}}}}
  - delete: service/web
  - expect: {cloud: ips, count: 0, within: 10s}
