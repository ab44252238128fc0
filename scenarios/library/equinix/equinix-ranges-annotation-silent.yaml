description: >-
  kube-proxy reads only the field, so a Service that is restricted by the annotation alone must not be open to all.
tags: [safety]
provider: equinix
steps:
  - service: {name: db, ports: [5432], annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 198.51.100.0/24}}
  - wait: 1m
  - expect:
      object: service/db
      matches: {$not: {spec: {loadBalancerSourceRanges: []}, status: {loadBalancer: {ingress: [{ip: {$not: null}}]}}}}
      within: 1m
