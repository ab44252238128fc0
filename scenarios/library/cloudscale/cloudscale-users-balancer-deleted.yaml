description: >-
  A load balancer that the user made outlasts the Service that borrowed it, as a floating IP or Equinix reservation
  does.
tags: [safety]
provider: cloudscale
steps:
  - cloud: {create: load-balancers, with: {name: by-terraform, flavor: lb-standard, zone: rma1}, owner: web, save: lb}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${lb.uuid}"}}
  - settle
  - delete: service/web
  - expect: {object: service/web, absent: true}
  - expect: {cloud: load-balancers, matches: {uuid: "${lb.uuid}"}, count: 1, within: 1m}
