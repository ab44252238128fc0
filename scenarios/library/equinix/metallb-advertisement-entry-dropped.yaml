description: >-
  A name that the user put in their own advertisement stays, even if it has one dot and its pool is applied a moment
  later.
tags: [safety]
provider: equinix
controller: {env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}}
steps:
  - apply:
      apiVersion: metallb.io/v1beta1
      kind: BGPAdvertisement
      metadata: {namespace: metallb-system, name: tuned, labels: {cloud-provider: equinix-metal}}
      spec: {ipAddressPools: [office.v4]}
  - service: {name: web, ports: [80]}
  - settle
  - apply: {apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {namespace: metallb-system, name: office.v4}, spec: {addresses: [203.0.113.252/31], autoAssign: false}}
  - expect: {object: bgpadvertisement/metallb-system/tuned, matches: {spec: {ipAddressPools: [office.v4]}}, within: 3m}
