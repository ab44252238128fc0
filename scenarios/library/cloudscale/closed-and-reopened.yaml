description: A typo in the allowed CIDRs closes a live Service. Mending it brings the Service back at the same address.
tags: [invalid, live-change]
provider: cloudscale
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: db, ports: [5432]}
  - settle
  - expect: {cloud: load-balancers, save: lb}
  - service: {name: db, ports: [5432], annotations: {k8s.cloudscale.ch/loadbalancer-listener-allowed-cidrs: 198.51.100.0/24}}
  - connect: {service: db, port: 5432, reaches: []}
  - expect: {event: service/db, type: Warning, message: the ports are closed}
  - service: {name: db, ports: [5432], annotations: {k8s.cloudscale.ch/loadbalancer-listener-allowed-cidrs: '["198.51.100.0/24"]'}}
  - connect: {service: db, port: 5432, from: 198.51.100.9, to: "${lb.vip_addresses.0.address}", reaches: [node-1]}
  - expect: {requests: POST /v1/load-balancers/pools, count: 1}
