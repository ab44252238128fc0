description: >-
  Without allow-shared-ip MetalLB refuses the second Service and clears its status, so the controller must not publish
  it.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: ips, save: ip}
  - service: {name: other/web, ports: [80], spec: {loadBalancerIP: "${ip.address}"}}
  - wait: 1m
  - expect: {object: service/other/web, matches: {status: {loadBalancer: {ingress: []}}}, within: 1m}
