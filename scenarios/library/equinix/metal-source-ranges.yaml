description: >-
  A restriction by annotation is enforced, and stays when the user moves it into the field. A misspelt one closes the
  port until it is removed.
tags: [live-change, safety]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: kube-vip://}
nodes: 1
steps:
  - service: {name: db, ports: [5432], annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 198.51.100.0/24}}
  - settle
  - service: {name: db, ports: [5432], spec: {loadBalancerSourceRanges: [198.51.100.0/24]}}
  - settle
  - expect: {object: service/db, matches: {spec: {loadBalancerSourceRanges: {$exactly: [198.51.100.0/24]}}}}
  - service: {name: db, ports: [5432], spec: {loadBalancerSourceRanges: ["2001:db8::/32"]}}
  - settle
  - service: {name: db, ports: [5432], annotations: {service.beta.kubernetes.io/load-balancer-source-range: 198.51.100.0/24}}
  - settle
  - service: {name: db, ports: [5432]}
  - connect: {service: db, port: 5432, reaches: [node-1]}
