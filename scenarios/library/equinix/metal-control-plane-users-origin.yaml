description: A user adds an origin to the controller's pool on the control plane's load balancer. It stays.
tags: [control-plane]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "emlb:///da", METAL_LOAD_BALANCER_ID: loadbal-front}
nodes: 1
steps:
  - cloud: {create: load-balancers, with: {id: loadbal-front, name: front, metro: da}}
  - settle
  - expect: {cloud: pools, count: 1, save: pool}
  - cloud:
      create: origins
      with: {pool_id: "${pool.id}", name: direct, target: "${nodes.node-1.public-ip}", port_number: 6443, active: true}
  - controller: restart
  - settle
  - expect: {cloud: origins, matches: {name: direct}, count: 1}
