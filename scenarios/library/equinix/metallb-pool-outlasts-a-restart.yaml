description: A deletion has to wait after a restart. The pool stays for as long as the Service shows its address.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: metallb:///}}
nodes: [{name: node-1, server: false}, node-2]
steps:
  - settle
  - service: {name: web, ports: [80]}
  - node: {remove: node-2}
  - settle
  - controller: kill-leader
  - delete: service/web
