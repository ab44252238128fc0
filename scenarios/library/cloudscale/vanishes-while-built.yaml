description: The load balancer is deleted just as its last part is added. The controller starts again.
tags: [upstream-fault-26, drift]
provider: cloudscale
steps:
  - fault: {request: POST /v1/load-balancers/health-monitors, effect: delay, by: 3s}
  - service: {name: web, ports: [80]}
  - expect: {cloud: health-monitors}
  - cloud: {delete: load-balancers, save: old}
  - expect: {cloud: load-balancers, matches: {uuid: {$not: "${old.uuid}"}}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
