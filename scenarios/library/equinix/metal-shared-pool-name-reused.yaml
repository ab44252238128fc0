description: >-
  A shared pool is named for a Service that is deleted and made again. The other Service is not interrupted.
tags: [upstream-fault-21]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
nodes: 1
steps:
  - service: {name: web, ports: [80], annotations: {metallb.universe.tf/allow-shared-ip: both}}
  - settle
  - expect: {cloud: ips, save: ip}
  - service: {name: dns, ports: [53/udp], annotations: {metallb.universe.tf/allow-shared-ip: both}, spec: {loadBalancerIP: "${ip.address}"}}
  - settle
  - keep: {service: dns, port: 53/udp}
  - delete: service/web
  - settle
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1]}
