description: A Service gains a port that someone has opened by hand. Their pool gets none of its traffic, and is not deleted.
tags: [safety]
requires: [lbsim-controller]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "emlb:///da"}}
nodes: 1
steps:
  - cloud: {create: pools, with: {name: by-hand, protocol: tcp}, save: pool}
  - service: {name: web, ports: [80]}
  - settle
  - cloud: {update: load-balancers, matches: {ports: [{}]}, with: {}, save: balancer}
  - cloud:
      create: ports
      with: {loadbalancer_id: "${balancer.id}", name: by-hand, number: 443, pool_ids: ["${pool.id}"]}
  - service: {name: web, ports: [443]}
  - connect: {service: web, port: 443, reaches: [node-1]}
  - settle
  - expect: {cloud: pools, matches: {name: by-hand}, count: 1}
