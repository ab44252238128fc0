description: Load balancers take ten minutes to build. Waiting for them holds no worker, so a live Service still changes.
tags: [upstream-fault-24]
provider: cloudscale
requires: [sim]
controller:
  args: [--concurrent-service-syncs=2]
cloud: {provisioning: 10m}
steps:
  - service: {name: web, ports: [80]}
  - settle
  - service: {name: a, ports: [80]}
  - service: {name: b, ports: [80]}
  - service: {name: c, ports: [80]}
  - expect: {cloud: load-balancers, matches: {status: changing}, count: 3, within: 30s}
  - service: {name: web, ports: [80, 443]}
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3], within: 1m}
