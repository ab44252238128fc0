description: A user's pools are named as the controller's are, but one is a block and one is for the user's address.
tags: [upstream-fault-3]
provider: equinix
requires: [lbsim-controller]
nodes: 1
steps:
  - cloud: {create: ips, with: {type: public_ipv4, quantity: 1, metro: da}, save: own}
  - patch:
      object: configmap/metallb-system/config
      merge:
        data:
          config: |
            address-pools:
            - {name: prod/public, protocol: bgp, addresses: [203.0.113.240/28], auto-assign: false}
            - {name: ingress, protocol: bgp, addresses: ["${own.address}/32"], auto-assign: false}
  - service: {name: ingress, ports: [80], spec: {loadBalancerIP: "${own.address}"}}
  - connect: {service: ingress, port: 80, reaches: [node-1]}
  - delete: service/ingress
