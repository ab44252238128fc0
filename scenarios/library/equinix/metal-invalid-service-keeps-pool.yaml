description: A user overwrites the ConfigMap, and makes a served Service invalid. Its pool comes back at the next resync, and then all is quiet.
tags: [invalid, drift]
provider: equinix
requires: [sim, lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - wait: 3m
  - settle
  - patch:
      object: configmap/metallb-system/config
      merge: {data: {config: "address-pools: [{name: office, protocol: layer2, addresses: [203.0.113.252/30]}]"}}
  - service: {name: web, ports: [80], spec: {loadBalancerIP: x}}
