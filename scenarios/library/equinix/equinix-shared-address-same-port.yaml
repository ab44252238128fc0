description: A second Service names an address with a port that is taken there. It is told, and the first goes on serving.
tags: [safety]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "empty://"}
nodes: 1
steps:
  - service: {name: shop/web, ports: [80]}
  - settle
  - expect: {cloud: ips, save: ip}
  - service: {name: web, ports: [80], spec: {loadBalancerIP: "${ip.address}"}}
