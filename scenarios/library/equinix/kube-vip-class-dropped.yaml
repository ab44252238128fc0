description: >-
  A Service drops its class, and kube-vip goes on announcing what its status shows. The address leaves the status
  before it is released.
tags: [drop-in]
provider: equinix
controller: {args: ["--load-balancer-class=example.com/ours"], env: {METAL_LOAD_BALANCER: kube-vip://}}
nodes: 1
steps:
  - service: {name: web, ports: [80], spec: {loadBalancerClass: example.com/ours}}
  - settle
  - patch:
      object: service/web
      merge:
        metadata: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: null}}
        spec: {loadBalancerSourceRanges: null, type: ClusterIP}
  - service: {name: web, ports: [80]}
