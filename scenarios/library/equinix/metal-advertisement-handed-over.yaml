description: >-
  A user's labelled advertisement takes over from the controller's, and cannot be written at first. The address is
  announced throughout.
tags: [live-change, faults]
provider: equinix
requires: [lbsim-controller]
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
nodes: 1
steps:
  - service: {name: web, ports: [80]}
  - settle
  - keep: {service: web, port: 80}
  - fault: {api: kubernetes, request: PATCH /apis/metallb.io/*/namespaces/*/bgpadvertisements/*, effect: 503, times: 2}
  - apply:
      - apiVersion: metallb.io/v1beta1
        kind: IPAddressPool
        metadata: {namespace: metallb-system, name: office}
        spec: {addresses: [203.0.113.252/31]}
      - apiVersion: metallb.io/v1beta1
        kind: BGPAdvertisement
        metadata: {namespace: metallb-system, name: tuned, labels: {cloud-provider: equinix-metal}}
        spec: {ipAddressPools: [office], localPref: 50}
  - expect: {object: bgpadvertisement/metallb-system/equinix-metal-bgp-adv, absent: true}
  - expect: {object: bgpadvertisement/metallb-system/tuned, matches: {spec: {ipAddressPools: [default.web]}}}
