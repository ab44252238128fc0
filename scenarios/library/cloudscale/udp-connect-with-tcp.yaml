description: >-
  A Service with TCP and UDP ports asks for udp-connect, which would find its TCP port dead. Only the UDP pool gets
  it.
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80, 53/udp], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-type: udp-connect}}
  - expect: {cloud: members, matches: {monitor_status: up}, count: 6}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - connect: {service: web, port: 53/udp, reaches: [node-1, node-2, node-3]}
