description: A copy of a Service still names the original's load balancer. It is refused, and deleting it harms nothing.
tags: [upstream-fault-7, adoption]
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: load-balancers, save: lb}
  - keep: {service: web, port: 80}
  - mark: built
  - service: {name: staging/web, ports: [8080], annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${lb.uuid}"}}
  - expect: {event: service/staging/web, type: Warning, message: "${lb.uuid}"}
  - delete: service/staging/web
  - expect: {object: service/staging/web, absent: true}
  - settle
  - expect: {requests: WRITE /**, since: built, count: 0}
