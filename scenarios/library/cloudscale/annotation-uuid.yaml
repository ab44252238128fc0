description: A Service names a load balancer that someone built by hand, serves from its address, and gives it back.
tags: [annotation, adoption]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - expect: {cloud: servers, save: server}
  - cloud:
      create: load-balancers
      with: {name: by-hand, flavor: lb-standard, zone: "${server.zone.slug}", tags: {team: shop}}
      owner: web
      save: lb
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${lb.uuid}"}}
  - connect: {service: web, port: 80, to: "${lb.vip_addresses.0.address}", reaches: [node-1, node-2, node-3]}
  - settle
  - expect: {cloud: load-balancers, matches: {uuid: "${lb.uuid}", tags: {team: shop}}}
  - expect: {requests: POST /v1/load-balancers, count: 0}
  - delete: service/web
  - expect: {object: service/web, absent: true}
  - expect: {cloud: load-balancers, matches: {name: by-hand, tags: {team: shop, lbsim-cluster: null}}, count: 1}
  - expect: {cloud: pools, count: 0}
