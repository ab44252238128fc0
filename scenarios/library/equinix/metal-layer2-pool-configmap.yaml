description: Addresses in a user's layer 2 pool take no place under the prefix limit, also after a restart.
provider: equinix
requires: [lbsim-controller]
cloud: {max-prefix: 2}
nodes: 1
steps:
  - patch:
      object: configmap/metallb-system/config
      merge:
        data:
          config: |
            address-pools: [{name: vlan, protocol: layer2, addresses: [203.0.113.252/31], auto-assign: false}]
  - service: {name: a, ports: [80], spec: {loadBalancerIP: 203.0.113.252}}
  - service: {name: b, ports: [80], spec: {loadBalancerIP: 203.0.113.253}}
  - settle
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1]}
  - keep: {service: web, port: 80}
  - controller: restart
