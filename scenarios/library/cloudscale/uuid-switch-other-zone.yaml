description: >-
  A Service is pointed at a load balancer in another zone. It stays where it is, with a Warning, until its zone
  annotation agrees.
tags: [adoption, invalid]
provider: cloudscale
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - cloud: {create: load-balancers, with: {name: spare, flavor: lb-standard, zone: lpg1}, owner: web, save: spare}
  - patch: {object: service/web, merge: {metadata: {annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${spare.uuid}"}}}}
  - expect: {event: service/web, type: Warning, message: names a load balancer in zone lpg1}
  - settle
  - release
  - node: {add: {name: node-2, zone: lpg1}}
  - patch: {object: service/web, merge: {metadata: {annotations: {k8s.cloudscale.ch/loadbalancer-zone: lpg1}}}}
  - connect: {service: web, port: 80, reaches: [node-2]}
