description: The load balancer takes its name from the Service, and is renamed in place.
tags: [annotation, live-change]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-name: shop}}
  - settle
  - expect: {cloud: load-balancers, matches: {name: shop}, save: lb}
  - keep: {service: web, port: 80}
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-name: store}}
  - expect: {cloud: load-balancers, matches: {uuid: "${lb.uuid}", name: store}}
  - service: {name: web, ports: [80]}
  - expect: {object: service/web, save: web}
  - expect: {cloud: load-balancers, matches: {uuid: "${lb.uuid}", name: "k8s-service-${web.metadata.uid}"}}
