description: A user's labelled advertisement is used in place of the controller's, and unlabelled resources are left alone.
tags: [adoption]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
steps:
  - apply:
      - apiVersion: metallb.io/v1beta1
        kind: IPAddressPool
        metadata: {namespace: metallb-system, name: office}
        spec: {addresses: [203.0.113.252/31]}
      - apiVersion: metallb.io/v1beta1
        kind: BGPAdvertisement
        metadata: {namespace: metallb-system, name: tuned, labels: {cloud-provider: equinix-metal}}
        spec: {ipAddressPools: [office], localPref: 50}
  - service: {name: web, ports: [80]}
  - connect: {service: web, port: 80, reaches: [node-1, node-2, node-3]}
  - expect: {object: bgpadvertisement/metallb-system/equinix-metal-bgp-adv, absent: true}
  - delete: service/web
  - expect:
      object: bgpadvertisement/metallb-system/tuned
      matches: {spec: {ipAddressPools: {$exactly: [office]}, localPref: 50}}
