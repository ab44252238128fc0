description: A served UDP port gets a TCP port of the same number beside it, which cannot be. The first goes on serving.
tags: [invalid, live-change]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da"}
nodes: 1
steps:
  - service: {name: dns, ports: [53/udp]}
  - settle
  - keep: {service: dns, port: 53/udp}
  - service: {name: dns, ports: [53/udp, 53]}
