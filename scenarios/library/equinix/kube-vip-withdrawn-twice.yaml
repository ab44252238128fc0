description: A Service loses its address, gets another, and is deleted at once. The second leaves the status too.
tags: [drop-in, deletion]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: kube-vip://}}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - cloud: {delete: ips, matches: {details: {$not: null}}, optional: true}
  - service: {name: web, ports: [443/udp]}
  - wait: 1s
  - delete: service/web
