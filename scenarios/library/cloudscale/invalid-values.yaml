description: Each bad value gets a warning that names its own key, and nothing is built.
tags: [upstream-fault-9, upstream-fault-21, upstream-fault-28, invalid]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: a, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-http: "null"}}
  - expect: {event: service/a, type: Warning, message: k8s.cloudscale.ch/loadbalancer-health-monitor-http}
  - service: {name: b, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-health-monitor-up-threshold: "0"}}
  - expect: {event: service/b, type: Warning, message: k8s.cloudscale.ch/loadbalancer-health-monitor-up-threshold}
  - service: {name: c, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-timeout-client-data-ms: 50 seconds}}
  - expect: {event: service/c, type: Warning, message: k8s.cloudscale.ch/loadbalancer-timeout-client-data-ms}
  - expect: {event: service/c, type: Warning, message: 50 seconds}
  - service: {name: d, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-listener-allowed-cidrs: 10.0.0.0/8}}
  - expect: {event: service/d, type: Warning, message: k8s.cloudscale.ch/loadbalancer-listener-allowed-cidrs}
  - service: {name: e, spec: {ports: [{port: 9000, protocol: SCTP}]}}
  - expect: {event: service/e, type: Warning, message: SCTP}
  - settle
  - expect: {requests: WRITE /**, count: 0}
