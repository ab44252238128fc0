description: The Service's reservation and a node's device are on the second page of their lists. Both are found.
tags: [upstream-fault-13]
provider: equinix
nodes: 11
steps:
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da, copies: 1001}}
  - service: {name: web, ports: [80]}
  - settle
  - controller: restart
  - delete: service/web
  - expect: {object: service/web, absent: true}
  - expect: {cloud: ips, matches: {tags: [service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=]}, count: 0}
