description: Services come, change and go while the controller is down. It catches up, and a restart then writes nothing.
tags: [smoke]
provider: cloudscale
steps:
  - service: {name: web, ports: [80]}
  - service: {name: old, ports: [80]}
  - settle
  - controller: stop
  - service: {name: web, ports: [80, 443]}
  - service: {name: new, ports: [80]}
  - delete: service/old
  - controller: start
  - connect: {service: web, port: 443, reaches: [node-1, node-2, node-3]}
  - connect: {service: new, port: 80, reaches: [node-1, node-2, node-3]}
  - settle
  - expect: {cloud: load-balancers, count: 2}
  - mark: caught-up
  - controller: restart
  - settle
  - expect: {requests: WRITE /**, since: caught-up, count: 0}
