description: >-
  A Service moves to another load balancer, and turns invalid before the old one could be deleted. What serves it
  stays, and the old one is still deleted.
tags: [adoption, invalid]
provider: cloudscale
requires: [lbsim-controller]
nodes: 1
steps:
  - cloud: {create: load-balancers, with: {name: second, flavor: lb-standard, zone: rma1}, owner: web, save: second}
  - service: {name: web, ports: [80]}
  - settle
  - fault: {request: DELETE /v1/load-balancers/*, effect: 503, times: always}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${second.uuid}"}}
  - expect: {event: service/web, type: Warning, message: DELETE /v1/load-balancers/}
  - patch: {object: service/web, merge: {metadata: {annotations: {k8s.cloudscale.ch/loadbalancer-ip-mode: typo}}}}
  - expect: {event: service/web, type: Warning, message: typo}
  - heal
  - expect: {cloud: load-balancers, count: 1}
  - connect: {service: web, port: 80, to: "${second.vip_addresses.0.address}", reaches: [node-1]}
