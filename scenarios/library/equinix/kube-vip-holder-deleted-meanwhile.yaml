description: While the controller is down, a Service takes the address of one that is then deleted. It keeps that address.
tags: [drop-in]
requires: [lbsim-controller]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "kube-vip://", METAL_EIP_TAG: control-plane}}
nodes: 1
steps:
  - service: {name: api, ports: [80]}
  - settle
  - controller: stop
  - cloud: {update: ips, matches: {details: {$not: null}}, with: {}, save: found}
  - service: {name: web, ports: [80], spec: {loadBalancerIP: "${found.address}"}}
  - delete: service/api
  - controller: start
  - settle
  - connect: {service: web, port: 80, reaches: [node-1]}
