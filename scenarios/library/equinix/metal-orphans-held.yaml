description: >-
  Three Services vanish together. Their addresses are held past the grace and a restart. One is adopted by its
  namesake, and one goes when the operator says so.
tags: [drift, safety]
provider: equinix
requires: [sim, lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: ips, save: web}
  - service: {name: b, ports: [80]}
  - settle
  - expect: {cloud: ips, matches: {id: {$not: "${web.id}"}}, save: b}
  - service: {name: c, ports: [80]}
  - settle
  - controller: stop
  - patch: {object: service/web, merge: {metadata: {finalizers: null}}}
  - patch: {object: service/b, merge: {metadata: {finalizers: null}}}
  - patch: {object: service/c, merge: {metadata: {finalizers: null}}}
  - delete: service/web
  - delete: service/b
  - delete: service/c
  - controller: start
  - expect: {event: service/kubernetes, type: Warning, reason: OrphanedLoadBalancer, message: held until you act}
  - wait: 10m
  - controller: restart
  - wait: 10m
  - expect: {cloud: ips, count: 3}
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, to: "${web.address}", reaches: [node-1]}
  - expect: {cloud: ips, matches: {id: "${web.id}", tags: {$exactly: ["${web.tags.0}", "${web.tags.1}", "${web.tags.2}"]}}}
  - cloud:
      update: ips
      matches: {id: "${b.id}"}
      with: {tags: ["${b.tags.0}", "${b.tags.1}", "${b.tags.2}", lbsim-orphaned=release]}
  - expect: {cloud: ips, count: 2}
