description: A TCP port's listener can only be tcp. Another protocol is refused, and the listener carries on.
tags: [annotation, live-change]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-listener-protocol: tcp}}
  - settle
  - expect: {cloud: listeners, matches: {name: tcp/80, protocol: tcp}, count: 1}
  - keep: {service: web, port: 80}
  - mark: built
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-listener-protocol: quic}}
  - expect: {event: service/web, type: Warning, message: k8s.cloudscale.ch/loadbalancer-listener-protocol}
  - settle
  - expect: {requests: WRITE /**, since: built, count: 0}
