description: >-
  What kube-vip writes stays, with its ports, even for addresses that the controller has no part in.
tags: [drop-in]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "kube-vip://"}}
steps:
  - service: {name: web, ports: [80, 443]}
  - service: {name: six, ports: [80], spec: {ipFamilies: [IPv6]}, annotations: {kube-vip.io/loadbalancerIPs: "2001:db8::9"}}
  - settle
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ports: [{port: 80}, {port: 443}]}]}}}}
  - expect: {object: service/six, matches: {status: {loadBalancer: {ingress: [{ip: "2001:db8::9"}]}}}}
  - expect: {object: node/node-1, matches: {metadata: {annotations: {metal.equinix.com/bgp-peers-0-peer-multi-hop: "true"}}}}
  - patch: {object: service/web, merge: {status: {loadBalancer: {ingress: null}}}}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ports: [{port: 80}, {port: 443}]}]}}}}
