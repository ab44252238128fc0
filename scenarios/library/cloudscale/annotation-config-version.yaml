description: The controller records the load balancer's UUID and zone on the Service, and always sets the version to 1.
tags: [annotation]
provider: cloudscale
steps:
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-config-version: "7"}}
  - expect: {cloud: load-balancers, save: lb}
  - expect:
      object: service/web
      matches:
        metadata:
          annotations:
            k8s.cloudscale.ch/loadbalancer-config-version: "1"
            k8s.cloudscale.ch/loadbalancer-uuid: ${lb.uuid}
            k8s.cloudscale.ch/loadbalancer-zone: ${lb.zone.slug}
