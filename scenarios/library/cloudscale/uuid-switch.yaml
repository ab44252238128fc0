description: A live Service is pointed at another load balancer. It moves there, and its first one is deleted.
tags: [adoption, live-change]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: load-balancers, save: first}
  - cloud:
      create: load-balancers
      with: {name: spare, flavor: lb-standard, zone: "${first.zone.slug}"}
      owner: web
      save: spare
  - patch: {object: service/web, merge: {metadata: {annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${spare.uuid}"}}}}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: "${spare.vip_addresses.0.address}"}]}}}}
  - expect: {cloud: load-balancers, matches: {uuid: "${first.uuid}"}, count: 0}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
