description: Two Services share an address. It outlasts the one that it was reserved for, and goes with the other.
tags: [upstream-fault-21]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
steps:
  - service: {name: web, ports: [80], annotations: {metallb.universe.tf/allow-shared-ip: both}}
  - settle
  - expect: {cloud: ips, save: ip}
  - service:
      {name: dns, ports: [53/udp], annotations: {metallb.universe.tf/allow-shared-ip: both}, spec: {loadBalancerIP: "${ip.address}"}}
  - settle
  - keep: {service: dns, port: 53/udp}
  - delete: service/web
  - settle
  - expect: {cloud: ips, count: 1}
  - release
  - delete: service/dns
  - expect: {cloud: ips, count: 0}
