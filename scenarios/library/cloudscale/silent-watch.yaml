description: >-
  A watch that falls silent is noticed within a minute; client-go takes 45 s.
tags: [safety]
provider: cloudscale
steps:
  - settle
  - fault: {api: kubernetes, watch: services, effect: lag, by: 1h}
  - service: {name: web, ports: [80]}
  - expect: {cloud: load-balancers, count: 1, within: 60s}
