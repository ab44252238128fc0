description: One node belongs to another provider, one has no server and one no private address. The others still serve.
tags: [upstream-fault-16, nodes]
provider: cloudscale
nodes:
  - node-1
  - {name: elsewhere, server: false, provider-id: "metal://rack-7"}
  - {name: ghost, server: false, provider-id: "cloudscale://00000000-0000-4000-8000-000000000001"}
  - {name: public-only, private-networks: 0}
steps:
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1]}
  - expect: {event: service/web, type: Warning, message: elsewhere}
  - expect: {event: service/web, type: Warning, message: ghost}
  - expect: {cloud: members, count: 1}
