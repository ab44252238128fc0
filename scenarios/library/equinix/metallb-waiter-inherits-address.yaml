description: A Service gives its address up, and MetalLB hands it to one that waited for it. The pool stays throughout.
tags: [drop-in]
requires: [lbsim-controller]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
nodes: 1
steps:
  - service: {name: dns, ports: [80]}
  - settle
  - cloud: {update: ips, matches: {details: {$not: null}}, with: {}, save: found}
  - service: {name: web, ports: [80], spec: {loadBalancerIP: "${found.address}"}}
  - settle
  - service: {name: dns, ports: [80], spec: {type: NodePort}}
  - connect: {service: web, port: 80, reaches: [node-1]}
  - settle
  - service: {name: dns, ports: [443]}
  - settle
  - expect: {cloud: ips, matches: {details: {$not: null}}, count: 2}
