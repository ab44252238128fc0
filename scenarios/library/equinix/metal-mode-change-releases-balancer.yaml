description: >-
  After a change from `emlb` to Elastic IPs, the old load balancer goes with its Service. (The file starts after the
  change.)
tags: [mode, safety]
provider: equinix
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - expect: {object: namespace/kube-system, save: system}
  - cloud:
      create: load-balancers
      owner: web
      with:
        metro: da
        name: usage=cloud-provider-equinix-metal-auto:service=grOt6dAM0WQqTUIOZw1s2Y60hJou4P9m1mieZFyOsz8=:cluster=${system.metadata.uid}
      save: old
  - patch: {object: service/web, merge: {metadata: {annotations: {equinix.com/loadbalancerID: "${old.id}"}}}}
  - connect: {service: web, port: 80, reaches: [node-1]}
  - delete: service/web
  - expect: {cloud: load-balancers, count: 0}
