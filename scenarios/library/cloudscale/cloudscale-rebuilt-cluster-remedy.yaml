description: >-
  After a restore into a rebuilt cluster, the operator takes the old cluster's tag off. The Service gets its address back.
tags: [safety]
provider: cloudscale
steps:
  - cloud:
      create: load-balancers
      with: {name: k8s-service-00000000-0000-4000-8000-0000000000aa, flavor: lb-standard, zone: rma1, tags: {lbsim-service-uid: 00000000-0000-4000-8000-0000000000aa, lbsim-cluster: 00000000-0000-4000-8000-0000000000bb}}
      owner: web
      save: lb
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${lb.uuid}"}}
  - expect: {event: service/web, type: Warning}
  - cloud: {update: load-balancers, with: {tags: {lbsim-service-uid: 00000000-0000-4000-8000-0000000000aa}}}
  - connect: {service: web, port: 80, to: "${lb.vip_addresses.0.address}", reaches: [node-1, node-2, node-3]}
