description: >-
  The API refuses a monitor's threshold. The port opens all the same, under a monitor with the usual numbers.
tags: [drop-in]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-up-threshold: "11"}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - expect: {event: service/web, type: Warning, message: up_threshold}
  - node: {stop: node-1}
  - connect: {service: web, port: 80, reaches: [node-2, node-3]}
