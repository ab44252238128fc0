description: A Service past the prefix limit waits with a Warning, the others keep working, and it takes the first free place.
tags: [invalid]
provider: equinix
requires: [lbsim-controller]
cloud: {max-prefix: 2}
steps:
  - service: {name: web, ports: [80]}
  - service: {name: old, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - service: {name: api, ports: [80]}
  - expect: {event: service/api, type: Warning, message: prefix limit}
  - controller: restart
  - settle
  - expect: {cloud: ips, count: 2}
  - delete: service/old
  - connect: {service: api, port: 80, reaches: [node-1, node-2, node-3]}
