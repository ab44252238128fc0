description: >-
  A Service that now asks for a private address only is no longer open on its public one.
tags: [safety]
provider: cloudscale
steps:
  - service: {name: db, ports: [5432]}
  - settle
  - expect: {cloud: load-balancers, save: lb}
  - expect: {cloud: servers, save: server}
  - service: {name: db, ports: [5432], annotations: {k8s.cloudscale.ch/loadbalancer-vip-addresses: '[{"subnet": "${server.interfaces.1.addresses.0.subnet.uuid}"}]'}}
  - connect: {service: db, port: 5432, to: "${lb.vip_addresses.0.address}", reaches: []}
