description: A deleted pool stays listed for minutes, and holds up its successor. A Warning says so.
tags: [live-change]
provider: cloudscale
requires: [sim, lbsim-controller]
nodes: 1
cloud: {delete-lag: 5m}
steps:
  - service: {name: web, ports: [80]}
  - settle
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-pool-protocol: proxy}}
  - expect: {event: service/web, type: Warning, message: pool tcp/tcp-80 is still listed}
