description: What a proxy cannot do is named in a Warning, and the rest is served.
tags: [upstream-fault-3]
provider: paperlb
requires: [lbsim-controller]
steps:
  - include: steps/config.yaml
  - service:
      name: mixed
      spec:
        ports: [{name: a, port: 9, protocol: SCTP}, {name: b, port: 80}]
  - service: {name: direct, ports: [80], spec: {allocateLoadBalancerNodePorts: false}}
  - service: {name: private, ports: [80], spec: {loadBalancerSourceRanges: [198.51.100.0/24]}}
  - expect: {event: service/mixed, type: Warning, reason: UnsupportedPort, message: 9/SCTP}
  - connect: {service: mixed, port: 80, reaches: [node-1, node-2, node-3]}
  - expect: {event: service/direct, type: Warning, reason: UnsupportedPort, message: "no node port"}
  - expect: {event: service/private, type: Warning, reason: SourceRangesUnsupported}
  - expect: {object: loadbalancer/private, absent: true}
