description: >-
  An empty allowed-cidrs annotation, as charts render for "unset", does not silently switch source ranges off.
tags: [safety]
provider: cloudscale
steps:
  - service:
      name: db
      ports: [5432]
      annotations: {k8s.cloudscale.ch/loadbalancer-listener-allowed-cidrs: ""}
      spec: {loadBalancerSourceRanges: [198.51.100.0/24]}
  - connect: {service: db, port: 5432, from: 198.51.100.9, reaches: [node-1, node-2, node-3]}
  - connect: {service: db, port: 5432, from: 203.0.113.9, reaches: [], within: 2m}
