description: A UDP port of a managed load balancer gets a UDP pool.
tags: [upstream-fault-23]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da"}
steps:
  - service: {name: dns, ports: [53/udp]}
  - settle
  - connect: {service: dns, port: 53/udp, reaches: [node-1, node-2, node-3]}
