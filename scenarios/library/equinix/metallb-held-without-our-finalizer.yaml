description: >-
  A deleted Service has lost its reservation and our finalizer, and another holds it. It stops asking for its address, or
  MetalLB would refuse every later ConfigMap.
tags: [drop-in, deletion]
provider: equinix
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - cloud: {delete: ips, matches: {}}
  - patch: {object: service/web, merge: {metadata: {finalizers: [example.com/hold]}}}
  - delete: service/web
  - expect: {object: service/web, matches: {spec: {loadBalancerIP: null}}}
  - service: {name: api, ports: [80]}
  - connect: {service: api, port: 80, reaches: [node-1]}
