description: >-
  A Service loses its status to a change of type, and comes back invalid, naming another load balancer. Nothing may be
  written for it, so both stay. Once it is valid it moves.
tags: [adoption, invalid]
provider: cloudscale
requires: [lbsim-controller]
nodes: 1
steps:
  - cloud: {create: load-balancers, with: {name: second, flavor: lb-standard, zone: rma1}, owner: web, save: second}
  - service: {name: web, ports: [80]}
  - settle
  - controller: stop
  - service: {name: web, ports: [80], spec: {type: NodePort}}
  - service:
      name: web
      ports: [80]
      annotations:
        k8s.cloudscale.ch/loadbalancer-timeout-member-connect-ms: soon
        k8s.cloudscale.ch/loadbalancer-uuid: ${second.uuid}
  - controller: start
  - settle
  - expect: {cloud: load-balancers, count: 2}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${second.uuid}"}}
  - settle
  - expect: {cloud: load-balancers, count: 1}
  - connect: {service: web, port: 80, to: "${second.vip_addresses.0.address}", reaches: [node-1]}
