description: A TCP probe would find a UDP port dead, so a UDP pool is monitored with udp-connect.
tags: [upstream-fault-23]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: dns, ports: [53/udp]}
  - expect: {cloud: health-monitors, matches: {type: udp-connect}, count: 1}
  - expect: {cloud: members, matches: {monitor_status: up}, count: 3}
  - connect: {service: dns, port: 53/udp, reaches: [node-1, node-2, node-3]}
