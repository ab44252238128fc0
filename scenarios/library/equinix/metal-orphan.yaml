description: A Service is forced out while the controller is down. Its address, pool and peers are collected afterwards.
tags: [drift]
provider: equinix
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80]}
  - settle
  - controller: stop
  - patch: {object: service/web, merge: {metadata: {finalizers: null}}}
  - delete: service/web
  - controller: start
  - expect: {cloud: ips, count: 0}
