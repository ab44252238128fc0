description: Addresses in a user's pool that has no BGP advertisement take no place under the prefix limit.
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
cloud: {max-prefix: 2}
nodes: 1
steps:
  - apply:
      apiVersion: metallb.io/v1beta1
      kind: IPAddressPool
      metadata: {namespace: metallb-system, name: vlan}
      spec: {addresses: [203.0.113.252/31], autoAssign: false}
  - service: {name: a, ports: [80], spec: {loadBalancerIP: 203.0.113.252}}
  - service: {name: b, ports: [80], spec: {loadBalancerIP: 203.0.113.253}}
  - settle
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1]}
  - keep: {service: web, port: 80}
  - controller: restart
