description: Over the quota a reservation fails at once, and is not left to await approval. It is made when there is room.
tags: [invalid]
provider: equinix
cloud: {address-quota: 1}
steps:
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da}, save: theirs}
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: ips, count: 1}
  - cloud: {delete: ips, matches: {id: "${theirs.id}"}}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
