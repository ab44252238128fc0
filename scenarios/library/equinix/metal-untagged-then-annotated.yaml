description: A user makes a Service's address their own, and then names another by annotation. That is invalid, and theirs stays.
tags: [invalid]
provider: equinix
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: ips, save: ip}
  - cloud: {update: ips, matches: {}, with: {tags: []}}
  - expect: {object: service/web, matches: {metadata: {annotations: {lbsim.dev/assigned-ip: null}}}}
  - patch: {object: service/web, merge: {metadata: {annotations: {metallb.io/loadBalancerIPs: 192.0.2.9}}}}
  - settle
  - expect: {object: service/web, matches: {spec: {loadBalancerIP: "${ip.address}"}}}
