description: >-
  A tcp monitor that the controller knows nothing answers is replaced; it serves no traffic that keeping it could
  protect.
tags: [drop-in]
provider: cloudscale
steps:
  - service: {name: dns, ports: [53/udp], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-type: tcp}}
  - expect: {cloud: health-monitors, matches: {type: tcp}}
  - service: {name: dns, ports: [53/udp]}
  - connect: {service: dns, port: 53/udp, reaches: [node-1, node-2, node-3]}
