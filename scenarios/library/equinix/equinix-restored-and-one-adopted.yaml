description: >-
  Three Services are lost in a restore, and one address is named by another at once. The other two are still held.
tags: [safety]
requires: [lbsim-controller]
provider: equinix
controller:
  env:
    METAL_EIP_HEALTH_CHECK_USE_HOST_IP: "true"
    METAL_EIP_TAG: control-plane
    METAL_LOAD_BALANCER: metallb:///lb/pools
    METAL_LOCAL_ASN: "65010"
nodes: 1
steps:
  - snapshot: backup
  - service: {name: late-1, ports: [80]}
  - service: {name: late-2, ports: [80]}
  - service: {name: late-3, ports: [80]}
  - settle
  - restore: backup
  - cloud: {update: ips, matches: {details: {$not: null}}, with: {}, optional: true, save: found}
  - service: {name: web, ports: [80], spec: {loadBalancerIP: "${found.address}"}}
