description: >-
  A load balancer that the controller made, and whose ID the Service records, is deleted with the Service whatever its
  name.
tags: [safety]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "emlb:///da"}}
steps:
  - service: {name: web, ports: [80]}
  - settle
  - cloud: {update: load-balancers, matches: {}, with: {name: shop-frontend}}
  - delete: service/web
  - expect: {object: service/web, absent: true}
  - expect: {cloud: load-balancers, count: 0}
