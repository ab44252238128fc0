description: To Kubernetes, 0.0.0.0/0 means everyone. It admits IPv6 clients too, unless an IPv6 range is listed.
tags: [live-change]
provider: cloudscale
requires: [lbsim-controller]
nodes: 1
steps:
  - service: {name: web, ports: [80], spec: {loadBalancerSourceRanges: [0.0.0.0/0]}}
  - expect: {cloud: load-balancers, save: lb}
  - connect: {service: web, port: 80, from: "2001:db8:9::1", to: "${lb.vip_addresses.1.address}", reaches: [node-1]}
  - service: {name: web, ports: [80], spec: {loadBalancerSourceRanges: [0.0.0.0/0, "2001:db8:8::/48"]}}
  - connect: {service: web, port: 80, from: "2001:db8:9::1", to: "${lb.vip_addresses.1.address}", reaches: []}
  - connect: {service: web, port: 80, reaches: [node-1]}
