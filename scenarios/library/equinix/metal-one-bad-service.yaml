description: Services that cannot be served each say why. They delay neither another Service nor a cleanup.
tags: [upstream-fault-29, invalid]
provider: equinix
steps:
  - service: {name: old, ports: [80]}
  - settle
  - service: {name: a-metro, ports: [80], annotations: {metal.equinix.com/eip-metro: atlantis}}
  - service: {name: a-typo, ports: [80], spec: {loadBalancerIP: 198.51.100}}
  - service: {name: web, ports: [80]}
  - delete: service/old
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - expect: {event: service/a-metro, type: Warning, message: atlantis}
  - expect: {event: service/a-typo, type: Warning, message: 198.51.100}
  - settle
  - expect: {cloud: ips, count: 1}
  - delete: service/a-typo
