description: >-
  A load balancer that a live Service names in uuid passes to it, as an orphan or a floating IP does; its address
  cannot be got back.
tags: [safety]
provider: cloudscale
steps:
  - service: {name: old, ports: [80]}
  - settle
  - expect: {cloud: load-balancers, save: lb}
  - service: {name: new, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${lb.uuid}"}}
  - wait: 2m
  - delete: service/old
  - connect: {service: new, port: 80, to: "${lb.vip_addresses.0.address}", reaches: [node-1, node-2, node-3]}
