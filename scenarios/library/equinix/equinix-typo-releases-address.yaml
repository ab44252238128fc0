description: >-
  The working address is not released for one that the project does not have; a release cannot be undone when the typo
  is.
tags: [safety]
provider: equinix
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: ips, save: ip}
  - patch: {object: service/web, merge: {spec: {loadBalancerIP: 203.0.113.99}}}
  - expect: {event: service/web, type: Warning, reason: AddressNotReserved}
  - wait: 1m
  - patch: {object: service/web, merge: {spec: {loadBalancerIP: "${ip.address}"}}}
  - connect: {service: web, port: 80, to: "${ip.address}", reaches: [node-1, node-2, node-3], within: 3m}
