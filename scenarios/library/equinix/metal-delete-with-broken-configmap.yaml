description: A Service is deleted while MetalLB's ConfigMap cannot be read. It goes, with its address, and the text stays as it is.
tags: [invalid]
provider: equinix
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - patch: {object: configmap/metallb-system/config, merge: {data: {config: "peers: ["}}}
  - delete: service/web
  - expect: {object: service/web, absent: true}
  - expect: {cloud: ips, count: 0}
  - expect: {object: configmap/metallb-system/config, matches: {data: {config: "peers: ["}}}
