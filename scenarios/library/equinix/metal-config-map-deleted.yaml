description: MetalLB's ConfigMap is deleted under a served Service. The Service keeps its address and is warned.
provider: equinix
requires: [lbsim-controller]
steps:
  - service: {name: web, ports: [80]}
  - settle
  - expect: {cloud: ips, count: 1, save: reserved}
  - delete: configmap/metallb-system/config
  - expect: {event: service/web, type: Warning, message: does not exist}
  - expect: {object: service/web, matches: {status: {loadBalancer: {ingress: [{ip: "${reserved.address}"}]}}}}
