description: Someone else's load balancer has the name that a Service asks for. A name alone is no claim to it.
tags: [upstream-fault-7, adoption]
provider: cloudscale
steps:
  - cloud: {create: load-balancers, with: {name: shop, flavor: lb-standard, zone: rma1}, save: theirs}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-name: shop}}
  - settle
  - expect: {cloud: load-balancers, matches: {name: shop}, count: 2}
  - delete: service/web
  - expect: {cloud: load-balancers, count: 1}
  - expect: {cloud: load-balancers, matches: {uuid: "${theirs.uuid}"}}
