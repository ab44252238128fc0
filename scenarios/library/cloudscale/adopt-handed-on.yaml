description: >-
  Under upstream, a load balancer went from one Service to another and kept the name of the first. It stays with the
  Service that names it and shows its address.
tags: [adoption]
provider: cloudscale
requires: [lbsim-controller]
nodes: 1
steps:
  - settle
  - controller: stop
  - service: {name: first, ports: [80]}
  - service: {name: heir, ports: [80]}
  - expect: {object: service/first, save: first}
  - cloud:
      create: load-balancers
      with: {name: "k8s-service-${first.metadata.uid}", flavor: lb-standard, zone: rma1}
      owner: heir
      save: lb
  - patch:
      object: service/heir
      merge:
        metadata: {annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${lb.uuid}"}}
        status: {loadBalancer: {ingress: [{ip: "${lb.vip_addresses.0.address}"}, {ip: "${lb.vip_addresses.1.address}"}]}}
  - cloud: {create: load-balancers, with: {name: other, flavor: lb-standard, zone: rma1}, owner: first, save: other}
  - patch: {object: service/first, merge: {metadata: {annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${other.uuid}"}}}}
  - controller: start
  - settle
  - connect: {service: heir, port: 80, to: "${lb.vip_addresses.0.address}", reaches: [node-1]}
  - expect: {requests: DELETE /v1/load-balancers/*, count: 0}
