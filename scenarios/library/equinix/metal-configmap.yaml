description: MetalLB's ConfigMap gets a pool for each Service and peers for each node, and follows nodes that come and go.
tags: [upstream-fault-17, mode, nodes, smoke]
provider: equinix
steps:
  - service: {name: web, ports: [80, 53/udp]}
  - service: {name: shop/api, ports: [443], pods: [node-2], spec: {externalTrafficPolicy: Local}}
  - connect: {service: web, port: 53/udp, reaches: [node-1, node-2, node-3]}
  - connect: {service: shop/api, port: 443, reaches: [node-2]}
  - keep: {service: web, port: 80}
  - expect: {cloud: ips, matches: {tags: [usage=cloud-provider-equinix-metal-auto, service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=], metro: {code: da}}, count: 1, save: ip}
  - expect: {object: service/web, matches: {spec: {loadBalancerIP: "${ip.address}"}}}
  - node: {add: node-4}
  - node: {remove: node-1}
  - delete: service/shop/api
  - settle
  - connect: {service: web, port: 80, reaches: [node-2, node-3, node-4]}
  - expect: {cloud: ips, count: 1}
