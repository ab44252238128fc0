description: HTTP options mean nothing to a TCP monitor. They are dropped, and the monitor is created once.
tags: [upstream-fault-22]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-http: '{"version": "1.0"}'}}
  - settle
  - expect: {cloud: health-monitors, matches: {type: tcp, http: null}, count: 1}
  - expect: {requests: WRITE /v1/load-balancers/health-monitors/**, count: 1}
