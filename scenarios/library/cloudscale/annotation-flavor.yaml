description: The flavor is passed to the provider. One that it lacks builds nothing, until it is corrected.
tags: [annotation]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-flavor: lb-enormous}}
  - expect: {event: service/web, type: Warning, message: lb-enormous}
  - expect: {cloud: load-balancers, count: 0}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-flavor: lb-standard}}
  - expect: {cloud: load-balancers, matches: {flavor: {slug: lb-standard}}, count: 1}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
