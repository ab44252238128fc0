description: A Service's pool is gone before the Service is, so a successor never gets an address only to lose it.
tags: [drop-in, deletion]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
requires: [lbsim-controller]
nodes: 1
steps:
  - cloud: {create: ips, with: {metro: da, quantity: 1, type: public_ipv4}, save: mine}
  - &web {service: {name: web, ports: [80], annotations: {metallb.io/loadBalancerIPs: "${mine.address}"}}}
  - settle
  - delete: service/web
  - *web
  - settle
  - expect: {log: "withdraw ${mine.address} from MetalLB"}
