description: A user makes a Service's address their own, and later releases it. As with any address of theirs, it stays, with a Warning.
tags: [live-change]
provider: equinix
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - cloud: {update: ips, matches: {}, with: {tags: []}}
  - expect: {object: service/web, matches: {metadata: {annotations: {lbsim.dev/assigned-ip: null}}}}
  - cloud: {delete: ips, matches: {}}
  - expect: {event: service/web, type: Warning, message: in no IP reservation}
  - expect: {cloud: ips, count: 0}
