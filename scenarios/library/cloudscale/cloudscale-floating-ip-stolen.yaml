description: >-
  A floating IP that serves another cluster's load balancer stays there; a copied manifest must not take production's
  traffic.
tags: [safety]
provider: cloudscale
steps:
  - cloud:
      create: load-balancers
      with: {name: production, flavor: lb-standard, zone: rma1, tags: {lbsim-cluster: 00000000-0000-4000-8000-000000000003, lbsim-service-uid: 00000000-0000-4000-8000-000000000004}}
      save: theirs
  - cloud: {create: floating-ips, with: {ip_version: 4, type: global, load_balancer: "${theirs.uuid}"}, save: ip}
  - service: {name: staging, ports: [80], annotations: {k8s.cloudscale.ch/loadbalancer-floating-ips: '["${ip.network}"]'}}
  - wait: 2m
  - expect: {cloud: floating-ips, matches: {load_balancer: {uuid: "${theirs.uuid}"}}, count: 1, within: 1m}
