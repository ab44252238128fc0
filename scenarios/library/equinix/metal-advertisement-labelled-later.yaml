description: A user's advertisement has the name that ours needs, so the Service is warned. Once it has the label, it is used.
tags: [invalid]
provider: equinix
controller:
  env: {METAL_LOAD_BALANCER: "metallb:///?crdConfiguration=true"}
requires: [lbsim-controller]
nodes: 1
steps:
  - apply:
      apiVersion: metallb.io/v1beta1
      kind: BGPAdvertisement
      metadata: {namespace: metallb-system, name: equinix-metal-bgp-adv}
      spec: {ipAddressPools: [office]}
  - service: {name: web, ports: [80]}
  - settle
  - expect: {event: service/web, type: Warning, message: lacks the label}
  - patch:
      object: bgpadvertisement/metallb-system/equinix-metal-bgp-adv
      merge: {metadata: {labels: {cloud-provider: equinix-metal}}}
  - connect: {service: web, port: 80, reaches: [node-1]}
