description: >-
  After an upgrade, ours builds a load balancer and changes another. The earlier controller then takes both back, with
  their addresses, and recreates nothing.
tags: [handover, adoption]
provider: cloudscale
steps:
  - controller: use-other
  - service: {name: old, ports: [80]}
  - settle
  - keep: {service: old, port: 80}
  - controller: use-ours
  - service: {name: old, ports: [80, 443]}
  - service: {name: new, spec: {externalTrafficPolicy: Local, ports: [{port: 443}]}, pods: [node-2]}
  - settle
  - keep: {service: new, port: 443}
  - mark: rollback
  - controller: use-other
  - settle
  - expect: {requests: WRITE /**, since: rollback, count: 0}
  - node: {add: node-4}
  - connect: {service: old, port: 443, reaches: [node-1, node-2, node-3, node-4]}
  - settle
  - release
  - delete: service/new
  - expect: {cloud: load-balancers, count: 1}
