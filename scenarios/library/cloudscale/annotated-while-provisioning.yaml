description: A Service gains its first annotation while its load balancer is being built. The annotation survives.
tags: [upstream-fault-10, smoke]
provider: cloudscale
steps:
  - fault: {request: POST /v1/load-balancers, effect: delay, by: 3s}
  - service: {name: web, ports: [80]}
  - expect: {cloud: load-balancers, save: lb}
  - patch: {object: service/web, merge: {metadata: {annotations: {example.com/team: shop}}}}
  - settle
  - expect:
      object: service/web
      matches: {metadata: {annotations: {example.com/team: shop, k8s.cloudscale.ch/loadbalancer-uuid: "${lb.uuid}"}}}
