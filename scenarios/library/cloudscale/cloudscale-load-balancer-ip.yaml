description: >-
  A Service asks for an address in loadBalancerIP, and gets another. It is told so, as it is in the emlb mode.
tags: [drop-in]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], spec: {loadBalancerIP: 198.51.100.9}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - expect: {event: service/web, type: Warning, message: loadBalancerIP, within: 6m}
