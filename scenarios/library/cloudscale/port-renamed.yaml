description: Naming a port renames its pool. Nothing is recreated, and no connection is refused.
tags: [upstream-fault-18, live-change]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: web, spec: {ports: [{port: 80, nodePort: 30080}]}}
  - settle
  - expect: {cloud: pools, matches: {name: tcp}, save: pool}
  - keep: {service: web, port: 80}
  - mark: built
  - service: {name: web, spec: {ports: [{name: http, port: 80, nodePort: 30080}]}}
  - expect: {cloud: pools, matches: {uuid: "${pool.uuid}", name: tcp/http}}
  - settle
  - expect: {requests: WRITE /**, since: built, count: 1}
