description: Someone deletes a pool, and with it a port's members, listener and monitor. The other port never notices.
tags: [upstream-fault-17, drift]
provider: cloudscale
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80, 443]}
  - settle
  - keep: {service: web, port: 443}
  - cloud: {delete: pools, matches: {name: tcp/tcp-80}, save: pool}
  - expect: {cloud: pools, matches: {name: tcp/tcp-80, uuid: {$not: "${pool.uuid}"}}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
