description: Someone assigns a Service's address to a stopped device. A Warning says so.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: metallb:///}}
nodes: [node-1, node-3]
steps:
  - service: {name: web, ports: [80]}
  - settle
  - node: {stop: node-3}
  - cloud: {update: ips, matches: {details: {$not: null}}, with: {}, optional: true, save: found}
  - cloud: {update: ips, matches: {id: "${found.id}"}, with: {assigned_to: "${nodes.node-3.id}"}, optional: true}
