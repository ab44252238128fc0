description: >-
  kube-vip announces the address in kube-vip.io/loadbalancerIPs, so that one is published and no other is bought.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "kube-vip://"}}
steps:
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da}, save: own}
  - service: {name: web, ports: [80], annotations: {kube-vip.io/loadbalancerIPs: "${own.address}"}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3], within: 3m}
  - expect: {cloud: ips, count: 1}
