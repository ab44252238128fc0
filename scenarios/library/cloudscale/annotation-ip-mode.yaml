description: Both addresses are published with the mode that the Service asks for, or else as Proxy.
tags: [annotation, live-change]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-ip-mode: VIP}}
  - settle
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ipMode: VIP}, {ipMode: VIP}]}}}}
  - mark: built
  - service: {name: web, ports: [80]}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ipMode: Proxy}, {ipMode: Proxy}]}}}}
  - settle
  - expect: {requests: WRITE /**, since: built, count: 0}
