description: >-
  The cluster is lost and rebuilt, and a Service is restored with its uuid annotation. Upstream takes the load balancer back with its address. If ours will not, its Warning must name the tag that stands in the way.
tags: [safety]
provider: cloudscale
steps:
  - cloud:
      create: load-balancers
      with: {name: k8s-service-00000000-0000-4000-8000-0000000000aa, flavor: lb-standard, zone: rma1, tags: {lbsim-service-uid: 00000000-0000-4000-8000-0000000000aa, lbsim-cluster: 00000000-0000-4000-8000-0000000000bb}}
      owner: web
      save: lb
  - service: {name: web, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-uuid: "${lb.uuid}", k8s.cloudscale.ch/loadbalancer-zone: rma1, k8s.cloudscale.ch/loadbalancer-config-version: "1"}}
  - expect: {event: service/web, type: Warning, message: lbsim-cluster, within: 2m}
