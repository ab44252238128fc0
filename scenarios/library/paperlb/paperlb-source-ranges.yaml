description: >-
  A new Service that admits only some clients is not opened to all; a proxy that cannot filter must not serve it.
tags: [safety]
provider: paperlb
steps:
  - include: steps/config.yaml
  - service: {name: db, ports: [5432], spec: {loadBalancerSourceRanges: [198.51.100.0/24]}}
  - wait: 1m
  - connect: {service: db, port: 5432, from: 203.0.113.9, reaches: [], within: 1m}
