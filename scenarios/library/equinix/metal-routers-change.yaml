description: The provider changes its routers, and then drops the sessions. Annotations and peers follow.
tags: [upstream-fault-22, upstream-fault-19, drift]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
steps:
  - service: {name: web, ports: [80]}
  - service: {name: api, ports: [80]}
  - settle
  - cloud: {update: bgp-sessions, matches: {}, with: {peer_ips: [169.254.255.3], peer_as: 65531, md5_password: Changed12345}}
  - expect:
      object: node/node-1
      matches:
        metadata:
          annotations: {metal.equinix.com/bgp-peers-0-peer-ip: 169.254.255.3, metal.equinix.com/bgp-peers-1-peer-ip: null}
  - settle
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - cloud: {delete: bgp-sessions, matches: {}}
  - connect: {service: api, port: 80, reaches: [node-1, node-2, node-3]}
