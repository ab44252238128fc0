description: >-
  A misspelt restriction opens nothing, and the Warning names the key that was meant.
tags: [safety]
provider: cloudscale
steps:
  - service: {name: admin, ports: [443], annotations: {k8s.cloudscale.ch/loadbalancer-listener-allowed-cidr: '["198.51.100.0/24"]'}}
  - wait: 2m
  - connect: {service: admin, port: 443, from: 203.0.113.9, reaches: [], within: 1m}
  - expect: {event: service/admin, type: Warning, message: listener-allowed-cidrs}
